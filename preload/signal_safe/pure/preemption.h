/*
 * Telling whether a thread has just waited for a CPU at the very place where a signal finds it.
 * Pure functions: the handler reads the clocks.
 *
 * The kernel gives no stack for a thread on a run queue. But a time slice mostly ends at a tick,
 * the CPU timer expires at that same tick, and the kernel switches threads before it delivers a
 * signal. So the handler runs as the wait ends, on the stack at which it began:
 *
 *	last look              tick                          this look
 *	    |---- on the CPU ----|---- waiting for a CPU ----|
 *
 * That is what happened if the thread has not slept, and its CPU time, counted from the last look,
 * ends on a tick. A wait anywhere else does that only by chance, one time in 25 at most. Ticks fall
 * on multiples of their period; on a kernel where they do not, these waits stay unplaced.
 *
 * Reading the CPU clock also ends a slice that is used up, so a wait may lie within the look.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_PREEMPTION_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_PREEMPTION_H

#include "format/common.h"

/* A thread's look at its own clocks. */
struct pp_own_look {
	uint64_t before_ns, after_ns; /* the time, on either side of the reading of `cpu_ns` */
	uint64_t cpu_ns;
	uint64_t sleeps, preemptions; /* its context switches so far: voluntary, and not */
};

/* What a thread's earlier looks leave for the next. All zeros when it starts. */
struct pp_switch_history {
	uint64_t time_ns, cpu_ns, sleeps, preemptions; /* at the latest look */
	uint64_t awake_ns, awake_cpu_ns;	       /* at the first look after its last sleep */
};

/* Whether the look's clocks show a wait. If not, its counts are those of the history. */
bool pp_preemption_needs_counts(const struct pp_switch_history *history,
				const struct pp_own_look *look);

/* Take in a look. Returns how long the thread has waited for a CPU at the place where it is. */
uint64_t pp_preemption_take_look(struct pp_switch_history *history, const struct pp_own_look *look,
				 bool is_from_tick, uint64_t tick_ns);

/*
 * The thread's time off the CPU since it last slept, all of which was waiting for one, up to the
 * latest look. If it has never slept, this is more than its whole life.
 */
static inline uint64_t pp_preemption_awake_wait_ns(const struct pp_switch_history *history)
{
	uint64_t elapsed_ns = history->time_ns - history->awake_ns;

	return elapsed_ns - PP_MIN(elapsed_ns, history->cpu_ns - history->awake_cpu_ns);
}

#endif
