#include "preload/signal_safe/state/wake.h"

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "unwind/hot.h"

/* For how long the sampler means to sleep. */
enum { BRIEFLY /* up to 2 ms, or not at all */, FOR_A_FLUSH_INTERVAL, FOR_LONGER };

_Atomic uint32_t pp_sampler_tid;

static _Atomic uint32_t sleeping;
static _Atomic bool has_work, wants_early_write;

/* Pools fork their workers, and end them by signals. Other processes seldom end so. */
enum { FORK_WAITING_DIVISOR = 8, WAITING_DIVISOR = 4 };

static PP_HOT_DATA struct {
	_Atomic uint64_t sampled_ns;
	_Atomic uint64_t due_ns; /* in sampled time; PP_NEVER once the flush interval is enough */
} youth;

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

static PP_RARE void count_early_sample(uint64_t time_ns)
{
	uint64_t sampled_ns = atomic_fetch_add(&youth.sampled_ns, time_ns) + time_ns;
	uint64_t gap_ns =
		sampled_ns / (pp_process.fork_depth > 0 ? FORK_WAITING_DIVISOR : WAITING_DIVISOR);

	if (sampled_ns < youth.due_ns)
		return;
	youth.due_ns = gap_ns < PP_FLUSH_INTERVAL_NS ? sampled_ns + PP_MAX(gap_ns, 2 * PP_MS_NS)
						     : PP_NEVER;
	wants_early_write = true;
	pp_wake_signal();
}

PP_HOT void pp_wake_for_sample(uint64_t time_ns)
{
	if (atomic_load_explicit(&youth.due_ns, memory_order_relaxed) != PP_NEVER && time_ns > 0)
		count_early_sample(time_ns);
}

bool pp_wake_take_early_write(void)
{
	return atomic_exchange(&wants_early_write, false);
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
	youth.sampled_ns = youth.due_ns = 0;
	wants_early_write = false;
	sleeping = BRIEFLY;
}

const struct pp_component pp_component_wake = { .after_fork = after_fork };
