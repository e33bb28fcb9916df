#include "preload/host/requests/code.h"

#include "preload/blocking/jit_code.h"
#include "preload/blocking/mailbox.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

static atomic_bool has_asked_for_jitdump;

void pp_code_describe(const struct pp_record *record)
{
	if (!pp_is_active())
		return;
	/*
	 * The file must be mapped before the runtime maps more memory: see sampler/disk/jitdump.h.
	 */
	if (!has_asked_for_jitdump && !atomic_exchange(&has_asked_for_jitdump, true))
		pp_sampler_call((struct pp_job){ .run = pp_job_open_jitdump });
	pp_jit_code_put(record);
}

static void after_fork(void)
{
	has_asked_for_jitdump = false;
}

const struct pp_component pp_component_code = { .after_fork = after_fork };
