#include "preload/signal_safe/state/process.h"

#include <sys/mman.h>

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "unwind/hot.h"

PP_HOT_DATA struct pp_process pp_process;

/* In a page that the kernel zeroes at fork, so that it is false in a child that we did not see. */
static atomic_bool *_Atomic active;
static bool was_active;

bool pp_process_activate(void)
{
	if (!active) {
		void *page = pp_map(PP_LEAST_PAGE_BYTES);

		if (!page)
			return false;
		pp_sys(madvise, page, PP_LEAST_PAGE_BYTES, MADV_WIPEONFORK);
		active = page;
	}
	*active = was_active = true;
	return true;
}

void pp_process_deactivate(void)
{
	if (active)
		*active = was_active = false;
}

bool pp_is_active(void)
{
	const atomic_bool *flag = active;

	return flag && *flag;
}

bool pp_is_own_process(void)
{
	if (!pp_is_active())
		return false;
	long pid = pp_sys(getpid);

	return pid == pp_process.pid || pid < 0;
}

bool pp_is_vfork_child(void)
{
	return pp_is_active() && !pp_is_own_process();
}

bool pp_process_parent_was_active(void)
{
	return was_active;
}

static void after_fork(void)
{
	pp_process.parent_pid = pp_process.pid;
	pp_process.fork_depth++;
	pp_process.start_ns = pp_now_ns();
	pp_process.pid = pp_sys(getpid);
}

const struct pp_component pp_component_process = { .after_fork = after_fork };
