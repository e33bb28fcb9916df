#include "preload/signal_safe/pure/preemption.h"

enum {
	/* Less time off the CPU than this may be an interrupt's. */
	LEAST_WAIT_NS = 50000,
	/* A tick, two switches and a signal take less CPU time than this part of a tick. */
	TICK_WINDOW_DIVISOR = 25,
};

static uint64_t wait_before_ns(const struct pp_switch_history *history,
			       const struct pp_own_look *look)
{
	int64_t off_cpu_ns = look->before_ns - history->time_ns - (look->cpu_ns - history->cpu_ns);

	return off_cpu_ns >= LEAST_WAIT_NS ? off_cpu_ns : 0;
}

static uint64_t wait_within_ns(const struct pp_own_look *look)
{
	uint64_t took_ns = look->after_ns - look->before_ns;

	return took_ns >= LEAST_WAIT_NS ? took_ns : 0;
}

bool pp_preemption_needs_counts(const struct pp_switch_history *history,
				const struct pp_own_look *look)
{
	return wait_before_ns(history, look) > 0 || wait_within_ns(look) > 0;
}

/* The window opens a little early, since a CPU clock may leave out the time of interrupts. */
static bool is_at_tick(uint64_t time_ns, uint64_t tick_ns)
{
	uint64_t window_ns = tick_ns / TICK_WINDOW_DIVISOR;

	return (time_ns + window_ns / 4) % tick_ns < window_ns;
}

uint64_t pp_preemption_take_look(struct pp_switch_history *history, const struct pp_own_look *look,
				 bool is_from_tick, uint64_t tick_ns)
{
	uint64_t preemptions = look->preemptions - history->preemptions;
	uint64_t within_ns = preemptions > 0 ? wait_within_ns(look) : 0, before_ns = 0;
	bool has_slept = look->sleeps != history->sleeps;

	if (is_from_tick && history->time_ns > 0 && !has_slept && preemptions > (within_ns > 0) &&
	    is_at_tick(history->time_ns + (look->cpu_ns - history->cpu_ns), tick_ns))
		before_ns = wait_before_ns(history, look);
	history->time_ns = look->after_ns;
	history->cpu_ns = look->cpu_ns;
	history->sleeps = look->sleeps;
	history->preemptions = look->preemptions;
	if (has_slept) {
		history->awake_ns = look->after_ns;
		history->awake_cpu_ns = look->cpu_ns;
	}
	return before_ns + within_ns;
}
