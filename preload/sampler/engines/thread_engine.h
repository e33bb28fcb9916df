/* What this folder keeps of each thread. Context: the sampler; the thread is tracked. */
#ifndef PP_PRELOAD_SAMPLER_ENGINES_THREAD_ENGINE_H
#define PP_PRELOAD_SAMPLER_ENGINES_THREAD_ENGINE_H

#include "preload/sampler/engines/choice.h"
#include "preload/signal_safe/state/thread.h"

/* The moments named "at" are readings of the thread's pp_thread_log.weight_ns. */
struct pp_thread_engine {
	int perf_fd;
	bool has_perf, was_refused_perf;
	bool was_counted_unsampled, was_counted_in_step;
	uint64_t varied_at_ns;	  /* when its perf event last got a period */
	uint64_t polled_cpu_ns;	  /* with no trigger: how much of its CPU time has been written */
	uint64_t choose_at_ns;	  /* when `auto` next chooses its engine; 0 before the first time */
	struct pp_usage reviewed; /* what it had used by the last choice */
	struct pp_choice choice;
	bool holds_signal; /* one of the host's was left pending, and it has had no trigger since */
};

PP_DEFINE_THREAD_PART(struct pp_thread_engine, pp_thread_engine, engines_part)

#endif
