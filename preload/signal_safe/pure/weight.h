/*
 * How much CPU time a sample stands for. Pure functions: the handler reads the clocks, and stores
 * the result. docs/architecture.md has a worked example.
 *
 * The aim is that a thread's weights add up to its CPU clock, and that each stack's expected weight
 * is the CPU time that was spent in it.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_WEIGHT_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_WEIGHT_H

#include "format/common.h"
#include "format/stream/stream.h"

/* What signals a thread. A NEW trigger has not yet given a sample. */
enum pp_trigger {
	PP_TRIGGER_NONE,
	PP_TRIGGER_NEW_TIMER,
	PP_TRIGGER_TIMER, /* a timer on the thread's CPU clock, which the kernel checks at ticks */
	PP_TRIGGER_NEW_PERF,
	PP_TRIGGER_PERF, /* a perf event for user time, and the timer at every tick for the rest */
};

/* What a thread's earlier samples leave for the next. */
struct pp_cpu_account {
	uint64_t weighed_ns; /* the reading of its CPU clock that the weights so far add up to */
	uint64_t excess_ns;  /* what they came to beyond the clock; it comes off later samples */
	uint64_t user_ns;    /* its user time when that was last read */
	uint64_t system_ns;  /* its system time, likewise */
	uint64_t advance_ns; /* what its first sample weighed beyond the time that had passed */
	uint32_t unchecked;  /* the timer's signals since then, which the registers alone placed */
	uint32_t doubted;    /* for how many more signals the registers are not enough */
};

/* One signal, and how the thread is being sampled. */
struct pp_sample_signal {
	enum pp_trigger trigger;
	bool is_from_timer; /* else from the perf event */
	bool is_in_step;    /* the ticks are known to meet the thread unevenly */
	uint32_t overruns;  /* si_overrun: further expiries of the timer that this signal covers */
	uint64_t period_ns; /* of the sampling plan */
	uint64_t perf_weight_ns; /* of one signal from the perf event */
	uint64_t tick_ns;	 /* the period of the kernel's tick */
	/*
	 * With PP_TRIGGER_NEW_TIMER: what earlier short threads' samples missed. May be negative.
	 */
	int64_t shortfall_ns;
	/*
	 * If pp_weight_needs_clocks: the thread's CPU clock, and its user time as the kernel's
	 * ticks count it (CPUCLOCK_VIRT). Either is 0 if it cannot be read.
	 */
	uint64_t cpu_ns, user_ns;
	/*
	 * If pp_weight_needs_ticks: `user_ns`, and its user and system time together as the ticks
	 * count them (CPUCLOCK_PROF), or 0.
	 */
	uint64_t ticked_ns;
	/* For the timer: PP_SAMPLE_IN_KERNEL or PP_SAMPLE_IN_USER, if the registers suggest one. */
	uint16_t register_flags;
};

/* A flag that no sample keeps: the time was not spent on the present stack. */
enum { PP_WEIGHT_UNPLACED = 0x8000 };

struct pp_weight {
	uint64_t ns;		       /* 0 if the signal calls for no sample */
	uint16_t flags;		       /* PP_SAMPLE_*, or the above */
	enum pp_trigger trigger;       /* from now on */
	int64_t shortfall_taken_ns;    /* the part of `ns` that came from the shortfall */
	struct pp_cpu_account account; /* from now on */
};

/* The clocks cost a system call each, and most signals do without. */
static inline bool pp_weight_needs_clocks(enum pp_trigger trigger, bool is_from_timer)
{
	return trigger == PP_TRIGGER_NEW_PERF || (trigger == PP_TRIGGER_PERF && is_from_timer);
}

/*
 * Most ticks land in user code, and the registers show it. They look the same after the kernel has
 * delivered a signal or served an interrupt, so every so often the clocks check them.
 */
static inline bool pp_weight_needs_ticks(const struct pp_cpu_account *account,
					 const struct pp_sample_signal *signal)
{
	enum { MOST_UNCHECKED = 24 };

	return signal->is_from_timer &&
	       (signal->trigger == PP_TRIGGER_NEW_TIMER ||
		(signal->trigger == PP_TRIGGER_TIMER &&
		 (signal->register_flags != PP_SAMPLE_IN_USER || account->doubted > 0 ||
		  account->unchecked >= MOST_UNCHECKED)));
}

struct pp_weight pp_weigh(const struct pp_cpu_account *account,
			  const struct pp_sample_signal *signal);

/*
 * What a thread on the timer that ends with `cpu_ns` adds to the shortfall. On a busy machine short
 * threads tend to run between two ticks, where no timer meets them. The shortfall passes their time
 * to the first sample of a later thread with the same start routine.
 */
int64_t pp_weight_shortfall_ns(const struct pp_cpu_account *account, uint64_t cpu_ns,
			       uint64_t tick_ns);

/* Whether so much CPU time without a sample is more than chance explains. */
bool pp_weight_is_long_gap(uint64_t gap_ns, uint64_t period_ns, uint64_t tick_ns);

#endif
