#include "preload/signal_safe/state/rights.h"

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "unwind/hot.h"

struct pp_rights pp_rights;

bool pp_rights_is_model(void)
{
	return pp_is_own_process() && pp_sys(gettid) == pp_rights.model_tid;
}

/* It has the access check of ptrace, and needs neither a path nor a descriptor. */
long pp_rights_probe(void)
{
	long pid = pp_rights.probed_pid, head, size;

	return pp_sys_may(get_robust_list, pid, &head, &size)
		       ? pp_sys(get_robust_list, pid, &head, &size)
		       : -ENOSYS;
}

PP_RARE void pp_rights_answer_probe(struct pp_thread *thread)
{
	pp_rights.was_probe_denied = pp_rights_probe() == -EPERM;
	thread->is_asked_to_probe = false;
}

static void start(void)
{
	pp_rights.model_tid = pp_process.pid;
}

/* The new sampler inherits all from the child's one thread. */
static void after_fork(void)
{
	start();
	pp_rights.has_other_landlock = false;
}

const struct pp_component pp_component_rights = { .start = start, .after_fork = after_fork };
