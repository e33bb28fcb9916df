/*
 * The POSIX timer on a thread's CPU clock. It cannot fire while the thread is blocked; for a signal
 * that is raised just before that, see handler/restart.h. Async-signal-safe; for the thread itself
 * and for the sampler.
 *
 * An older kernel raises the signal in the tick's interrupt, which may land in a system call. There
 * the timer is on user time (pp_process.times_user_only), which only a tick in user code advances.
 * System time then has no stack, and is counted apart.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_TIMER_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_TIMER_H

#include "preload/signal_safe/pure/weight.h"
#include "preload/signal_safe/state/thread.h"

/* A timer's signal carries its thread's address, which is aligned to a page, under this tag. */
#define PP_TIMER_TAG UINT64_C(0x7072000000000000)
#define PP_TIMER_TAG_MASK UINT64_C(0xffff000000000fff)

static inline bool pp_is_timer_signal(const siginfo_t *info)
{
	return info->si_code == SI_TIMER &&
	       ((uintptr_t)info->si_value.sival_ptr & PP_TIMER_TAG_MASK) == PP_TIMER_TAG;
}

/*
 * Whether an instance of our signal came from a timer of ours, or from the perf event of `thread`,
 * which may be NULL. A descriptor of the host's can send the same signal, with its own number.
 */
static inline bool pp_is_sampling_signal(const struct pp_thread *thread, const siginfo_t *info)
{
	return pp_is_timer_signal(info) || (info->si_code == POLL_IN && thread && info->si_fd > 0 &&
					    info->si_fd == thread->perf_signal_fd);
}

/* Whether the thread's samples come from its timer alone. */
static inline bool pp_is_on_timer(const struct pp_thread *thread)
{
	return thread->trigger == PP_TRIGGER_NEW_TIMER || thread->trigger == PP_TRIGGER_TIMER;
}

/* `cpu_ns` is the thread's CPU clock now. False if that fails, or there are `max_timers`. */
bool pp_timer_start(struct pp_thread *thread, uint64_t cpu_ns, int64_t max_timers);

/* These do nothing to a thread that has none. */
void pp_timer_set(struct pp_thread *thread, uint64_t first_ns, uint64_t interval_ns);
void pp_timer_stop(struct pp_thread *thread);

/*
 * How many the process may have. Each takes one of RLIMIT_SIGPENDING, which is counted for the user
 * over all processes, and half of which is left for signals.
 */
int64_t pp_timer_budget(void);

/* How much of that limit the user has taken now, our timers included. */
void pp_timer_count_queued(uint64_t queued);

/* How many there are in the process. */
int64_t pp_timer_count(void);

/* On a new thread, before it is published: follow the plan. */
void pp_timer_begin_thread(struct pp_thread *thread);

/* On a thread that ends, with its timer stopped: add to the shortfall. */
void pp_timer_end_thread(struct pp_thread *thread, uint64_t cpu_ns);

/*
 * With pp_process.times_user_only, the thread's system time since the last call; else 0. It counts
 * as weighed, and the caller writes it as a sample with no stack.
 */
uint64_t pp_timer_take_system_ns(struct pp_thread *thread);

/* pp_weight_is_long_gap, for this thread. */
bool pp_timer_is_long_gap(const struct pp_thread *thread, uint64_t gap_ns);

/* CPU time since the thread's last sample, if that is a long gap; else 0. */
uint64_t pp_timer_missed_ns(const struct pp_thread *thread, uint64_t cpu_ns);

#endif
