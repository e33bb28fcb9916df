#include "preload/signal_safe/state/wake.h"

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

/* For how long the sampler means to sleep. */
enum { BRIEFLY /* up to 2 ms, or not at all */, FOR_A_FLUSH_INTERVAL, FOR_LONGER };

_Atomic uint32_t pp_sampler_tid;

static _Atomic uint32_t sleeping;
static _Atomic bool has_work;

long pp_wake_signal(void)
{
	uint32_t tid = pp_sampler_tid;

	return tid != 0 && pp_is_active() ? pp_sys(tgkill, pp_process.pid, tid, PP_WAKE_SIGNAL)
					  : -ESRCH;
}

/* Of several callers, only the first pays for the signal. */
static void end_sleep(void)
{
	if (atomic_exchange(&sleeping, BRIEFLY) != BRIEFLY)
		pp_wake_signal();
}

void pp_wake_now(void)
{
	has_work = true;
	end_sleep();
}

void pp_wake_for_flush(void)
{
	/* Read first, so that busy threads do not fight over the cache line. */
	if (!has_work)
		has_work = true;
	if (sleeping == FOR_LONGER)
		end_sleep();
}

void pp_wake_for_wall(void)
{
	if (sleeping != BRIEFLY)
		end_sleep();
}

/*
 * The state is stored before `has_work` is read, so a waker sees the one or is seen in the other.
 */
uint64_t pp_wake_begin_sleep(uint64_t wanted_ns)
{
	uint32_t longer = FOR_LONGER;

	sleeping = wanted_ns > PP_FLUSH_INTERVAL_NS ? FOR_LONGER
		   : wanted_ns > 2 * PP_MS_NS	    ? FOR_A_FLUSH_INTERVAL
						    : BRIEFLY;
	if (!has_work)
		return wanted_ns;
	atomic_compare_exchange_strong(&sleeping, &longer, FOR_A_FLUSH_INTERVAL);
	return PP_MIN(wanted_ns, PP_FLUSH_INTERVAL_NS);
}

bool pp_wake_end_sleep(void)
{
	sleeping = BRIEFLY;
	return has_work;
}

void pp_wake_clear(void)
{
	has_work = false;
}

static void after_fork(void)
{
	pp_sampler_tid = 0;
	sleeping = BRIEFLY;
}

const struct pp_component pp_component_wake = { .after_fork = after_fork };
