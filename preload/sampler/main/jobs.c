#include "preload/sampler/main/jobs.h"

#include "preload/blocking/sys.h"
#include "preload/sampler/demand/demand.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/disk/jitdump.h"
#include "preload/sampler/disk/release.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/round.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"

#define NO_ARGUMENTS const long *arguments __attribute__((unused))

long pp_job_leave(const long *arguments)
{
	pp_sampler_leave(arguments[0], (int)arguments[1]);
	return 0;
}

/* No signal of ours may be pending in the next image, and nothing may follow the EXEC record. */
long pp_job_prepare_exec(const long *arguments)
{
	struct pp_thread *thread = (struct pp_thread *)arguments[0];

	pp_round_detach(PP_DETACH_EXEC, 0);
	if (thread && pp_thread_track(thread))
		pp_engine_stop(thread);
	pp_sampler_hold(true);
	return 0;
}

long pp_job_exec_failed(NO_ARGUMENTS)
{
	pp_sampler_hold(false);
	PP_COMPONENTS_CALL(attach);
	return 0;
}

long pp_job_set_paused(const long *arguments)
{
	pp_file_set_paused(arguments[0]);
	return 0;
}

long pp_job_suspend_triggers(const long *arguments)
{
	pp_demand_suspend(arguments[0]);
	return 0;
}

long pp_job_change_rights(const long *call)
{
	if (call[0] == PP_CALL(setresuid) && call[2] != pp_sys(geteuid) && call[1] == call[2])
		PP_COMPONENTS_CALL(user_changing, call[2]);
	return pp_sys_call(call[0], call[1], call[2], call[3], call[4], call[5], 0) < 0;
}

long pp_job_count_threads(NO_ARGUMENTS)
{
	return pp_proc_threads_count();
}

long pp_job_can_see_threads(NO_ARGUMENTS)
{
	char start[2];

	return pp_proc_threads_count() > 0 &&
	       pp_proc_thread_read(pp_process.pid, "stat", start, sizeof(start)) > 0;
}

long pp_job_open_jitdump(NO_ARGUMENTS)
{
	pp_jitdump_open();
	return 0;
}

long pp_job_request_release(const long *arguments)
{
	return pp_release_request(arguments[0], arguments[1]);
}

long pp_job_give_up(const long *arguments)
{
	pp_round_give_up(arguments[0]);
	return 0;
}
