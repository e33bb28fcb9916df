#include "preload/sampler/main/jobs.h"

#include "preload/blocking/credentials.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/demand/demand.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/disk/jitdump.h"
#include "preload/sampler/disk/release.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/round.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/rights/assume.h"
#include "preload/sampler/rights/confine.h"
#include "preload/sampler/rights/surroundings.h"
#include "preload/sampler/rights/watch.h"
#include "preload/sampler/scan/memory_lock.h"
#include "preload/signal_safe/state/component.h"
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

/* The host may have changed its root by a direct call, which cannot be followed later on. */
long pp_job_follow_credentials(const long *arguments)
{
	pp_watch_prepare();
	return pp_surroundings_follow(true) == PP_CANNOT_FOLLOW ||
	       !pp_assume_credentials((const struct pp_credentials *)arguments[0]);
}

long pp_job_follow_option(const long *a)
{
	return pp_sys(prctl, a[0], a[1], a[2], a[3], a[4]) < 0;
}

long pp_job_follow_surroundings(NO_ARGUMENTS)
{
	pp_watch_prepare();
	return pp_surroundings_follow(true) != PP_FOLLOWED;
}

long pp_job_follow_filter(const long *arguments)
{
	return !pp_confine_by_filter((const struct sock_fprog *)arguments[0]);
}

long pp_job_follow_landlock(const long *arguments)
{
	pp_watch_prepare();
	pp_proc_hold();
	return !pp_confine_by_landlock((int)arguments[0], arguments[1]);
}

long pp_job_unlock_own_memory(NO_ARGUMENTS)
{
	pp_unlock_own_memory();
	return 0;
}

long pp_job_lock_hosts_memory(const long *arguments)
{
	return pp_lock_hosts_memory(arguments[0]);
}

long pp_job_count_threads(NO_ARGUMENTS)
{
	return pp_proc_threads_count();
}

long pp_job_prepare_for_filter(NO_ARGUMENTS)
{
	pp_watch_prepare();
	pp_proc_hold();
	return 0;
}

long pp_job_write_all(NO_ARGUMENTS)
{
	pp_round_write_all();
	return 0;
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
	pp_round_give_up((const char *)arguments[0], (int)arguments[1]);
	return 0;
}
