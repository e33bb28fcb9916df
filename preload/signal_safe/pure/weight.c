#include "preload/signal_safe/pure/weight.h"

#include "unwind/hot.h"

enum {
	/*
	 * System time is charged to the next tick that lands in the kernel. If this many ticks'
	 * worth builds up and none has, it goes to the current stack rather than be lost;
	 * or to none, if the ticks always find the thread at the same job.
	 */
	UNPLACED_TICKS = 8,
	/* One sample takes at most so many times its own weight from the shortfall. */
	SHORTFALL_FACTOR = 16,
	SHORT_THREAD_TICKS = 3,
	LONG_GAP_TICKS = 10,
	/* After system time that the registers did not show, so many signals read the clocks. */
	DOUBTED_SIGNALS = 32,
};

/*
 * CPU time that no sample has weighed yet. It can be negative, since a perf event also counts time
 * that a hypervisor stole; beyond two periods that becomes excess.
 */
static inline uint64_t take_unweighed_ns(struct pp_cpu_account *account,
					 const struct pp_sample_signal *signal)
{
	uint64_t cpu_ns = signal->cpu_ns;

	if (cpu_ns > 0 && cpu_ns + 2 * signal->period_ns < account->weighed_ns) {
		account->excess_ns += account->weighed_ns - cpu_ns;
		account->weighed_ns = cpu_ns;
	}
	return cpu_ns - PP_MIN(cpu_ns, account->weighed_ns);
}

/*
 * A perf event sees only user code. What it leaves of the thread's CPU time is system time, and
 * goes to the ticks that land in the kernel: those at which the user time has not moved.
 */
static inline void weigh_system_time(struct pp_weight *weight,
				     const struct pp_sample_signal *signal)
{
	uint64_t system_ns = take_unweighed_ns(&weight->account, signal);
	bool is_in_kernel = signal->user_ns == weight->account.user_ns;

	/* On average half a period of user time is still on its way to a perf sample. */
	system_ns -= PP_MIN(system_ns, signal->period_ns / 2);
	if (is_in_kernel || system_ns > UNPLACED_TICKS * signal->tick_ns + signal->period_ns)
		weight->ns = system_ns;
	weight->flags |= signal->is_in_step && !is_in_kernel ? PP_WEIGHT_UNPLACED : 0;
	weight->flags |= is_in_kernel || weight->ns > 0 ? PP_SAMPLE_IN_KERNEL : 0;
	weight->account.user_ns = signal->user_ns;
	weight->account.weighed_ns += weight->ns;
}

/* One period, less as much of the excess as leaves half of it. */
static inline void weigh_user_time(struct pp_weight *weight, const struct pp_sample_signal *signal)
{
	uint64_t cut_ns = PP_MIN(weight->account.excess_ns, signal->perf_weight_ns / 2);

	weight->ns = signal->perf_weight_ns - cut_ns;
	weight->account.excess_ns -= cut_ns;
	weight->account.weighed_ns += signal->perf_weight_ns;
}

/*
 * A thread that lives for a quarter of a tick meets a tick one time in four. So the first sample
 * weighs a whole tick, and stands for the three threads that none met.
 *
 * With a period longer than a tick, the first expiry was drawn at random from the ticks of one
 * period, and the same reasoning gives a whole period. The overruns then say nothing of the time
 * before that expiry, so no advance is known.
 */
static inline void weigh_first(struct pp_weight *weight, const struct pp_sample_signal *signal)
{
	uint64_t passed_ns = signal->period_ns * signal->overruns;
	bool is_slow = signal->period_ns > signal->tick_ns;
	int64_t own_ns =
		is_slow ? signal->period_ns + passed_ns : PP_MAX(signal->tick_ns, passed_ns);
	int64_t taken_ns = PP_MAX(signal->shortfall_ns, -own_ns / 2);

	weight->shortfall_taken_ns = PP_MIN(taken_ns, SHORTFALL_FACTOR * own_ns);
	weight->ns = own_ns + weight->shortfall_taken_ns;
	weight->account.advance_ns = is_slow ? 0 : own_ns - passed_ns;
	weight->account.weighed_ns += own_ns - weight->account.advance_ns;
}

/*
 * The kernel adds each tick to the user time or to the system time, so this one was of the kind
 * that has moved since they were last read. If both have, the registers decide. Failing those, it
 * is still known where every tick gives a signal: the unchecked ones account for the user time.
 */
static PP_RARE uint16_t place_by_clocks(struct pp_cpu_account *account,
					const struct pp_sample_signal *signal)
{
	uint64_t system_ns = signal->ticked_ns - PP_MIN(signal->user_ns, signal->ticked_ns);
	uint64_t added_ns = system_ns - PP_MIN(system_ns, account->system_ns);
	uint64_t shown_ns =
		signal->register_flags == PP_SAMPLE_IN_USER ? 0 : 3 * signal->tick_ns / 2;
	bool has_user = signal->user_ns != account->user_ns, has_system = added_ns > 0;
	uint16_t flags = signal->register_flags;

	if (signal->ticked_ns == 0)
		return flags;
	if (has_user != has_system)
		flags = has_user ? PP_SAMPLE_IN_USER : PP_SAMPLE_IN_KERNEL;
	else if (flags == 0 && signal->trigger == PP_TRIGGER_TIMER &&
		 signal->period_ns <= signal->tick_ns + signal->tick_ns / 16)
		flags = account->unchecked > 0 ? PP_SAMPLE_IN_KERNEL : PP_SAMPLE_IN_USER;
	if (added_ns > shown_ns && signal->trigger == PP_TRIGGER_TIMER)
		account->doubted = DOUBTED_SIGNALS;
	else if (account->doubted > 0)
		account->doubted--;
	account->user_ns = signal->user_ns;
	account->system_ns = system_ns;
	account->unchecked = 0;
	return flags;
}

/* Whether the tick that raised the timer's signal landed in user code or in the kernel. */
static inline void place_tick(struct pp_weight *weight, const struct pp_sample_signal *signal)
{
	if (pp_weight_needs_ticks(&weight->account, signal)) {
		weight->flags = place_by_clocks(&weight->account, signal);
	} else {
		weight->flags = PP_SAMPLE_IN_USER;
		weight->account.unchecked++;
	}
}

PP_HOT struct pp_weight pp_weigh(const struct pp_cpu_account *account,
				 const struct pp_sample_signal *signal)
{
	struct pp_weight weight = { .trigger = signal->trigger, .account = *account };

	if (signal->trigger == PP_TRIGGER_PERF) {
		weight.flags = PP_SAMPLE_FROM_PERF;
		if (signal->is_from_timer)
			weigh_system_time(&weight, signal);
		else
			weigh_user_time(&weight, signal);
	} else if (signal->trigger == PP_TRIGGER_NEW_PERF) {
		/* All that has passed since the timer's last sample. */
		bool is_in_kernel = signal->register_flags == PP_SAMPLE_IN_KERNEL ||
				    (signal->is_from_timer && signal->user_ns == account->user_ns);

		weight.flags = PP_SAMPLE_FROM_PERF | (is_in_kernel ? PP_SAMPLE_IN_KERNEL : 0);
		weight.trigger = PP_TRIGGER_PERF;
		weight.ns = take_unweighed_ns(&weight.account, signal);
		weight.account.user_ns = signal->user_ns;
		weight.account.weighed_ns += weight.ns;
	} else if (signal->trigger == PP_TRIGGER_TIMER && signal->is_from_timer) {
		weight.ns = signal->period_ns * (1 + (uint64_t)signal->overruns);
		weight.account.weighed_ns += weight.ns;
		place_tick(&weight, signal);
	} else if (signal->trigger == PP_TRIGGER_NEW_TIMER && signal->is_from_timer) {
		weight.trigger = PP_TRIGGER_TIMER;
		weigh_first(&weight, signal);
		place_tick(&weight, signal);
	}
	return weight;
}

int64_t pp_weight_shortfall_ns(const struct pp_cpu_account *account, uint64_t cpu_ns,
			       uint64_t tick_ns)
{
	if (cpu_ns == 0 || cpu_ns >= SHORT_THREAD_TICKS * tick_ns)
		return 0;
	return (int64_t)(cpu_ns - account->weighed_ns - account->advance_ns);
}

bool pp_weight_is_long_gap(uint64_t gap_ns, uint64_t period_ns, uint64_t tick_ns)
{
	return gap_ns > LONG_GAP_TICKS * tick_ns + period_ns;
}
