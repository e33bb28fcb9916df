/*
 * What makes a thread take samples: a timer on its CPU clock, and perhaps a perf event as well.
 * Neither fires while the thread is blocked, so neither interrupts a call.
 */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_ENGINE_H
#define PP_PRELOAD_SAMPLER_ENGINES_ENGINE_H

#include "preload/signal_safe/state/thread.h"

/* A fresh source has not yet given a sample. */
enum pp_trigger {
	PP_TRIGGER_NONE,
	PP_TRIGGER_NEW_TIMER,
	PP_TRIGGER_TIMER,
	PP_TRIGGER_NEW_PERF,
	PP_TRIGGER_PERF,
};

/* How the process is to be sampled. The sampler alone changes it. */
struct pp_plan {
	_Atomic uint32_t number;
	_Atomic uint64_t period_ns; /* 0 while nobody wants samples */
	_Atomic bool is_wall;
	uint64_t since_ns;
};

extern struct pp_plan pp_plan;

/* Every thread follows at the sampler's next pass, even if the values are as before. */
void pp_plan_set(uint64_t period_ns, bool is_wall);

/* A timer's signal carries its thread's address, which is aligned to a page, under this tag. */
#define PP_TIMER_TAG UINT64_C(0x7072000000000000)
#define PP_TIMER_TAG_MASK UINT64_C(0xffff000000000fff)

/* On a new thread, before it is published. */
void pp_timer_begin_thread(struct pp_thread *thread);

/*
 * On a thread that ends, with its timer stopped. On a busy machine short threads tend to run
 * between two ticks. So what the weights of such a thread missed is kept as a debt, for the first
 * sample of another thread with the same routine.
 */
void pp_timer_end_thread(struct pp_thread *thread, uint64_t cpu_ns);

/* Whether so much CPU time without a sample is more than chance explains. */
bool pp_timer_is_long_gap(const struct pp_thread *thread, uint64_t gap_ns);

/* CPU time since the thread's last sample, if that is a long gap; else 0. */
uint64_t pp_timer_missed_ns(const struct pp_thread *thread, uint64_t cpu_ns);

/* On the thread itself or on the sampler. Async-signal-safe. */
void pp_timer_stop(struct pp_thread *thread);

/* The rest is for the sampler. Whether pp_engine_update has anything to do: */
bool pp_engine_needs_update(const struct pp_thread *thread);

/* Follow the plan, move to perf, and account for time that cannot be sampled. */
void pp_engine_update(struct pp_thread *thread, uint64_t now_ns);

/* Read the CPU clocks of a few silent threads, in turn, to find those that no tick meets. */
void pp_engine_find_missed(uint64_t now_ns);

/* When the thread or the recording ends: write the time that its signal never came for. */
void pp_engine_write_missed(struct pp_thread *thread, uint64_t end_ns);

/* The thread will be tended anew, if it lives. */
void pp_engine_stop(struct pp_thread *thread);

void pp_engine_after_fork(void);

#endif
