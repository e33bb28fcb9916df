/*
 * Taking a sample of the calling thread: walk its stack, annotate that, and store it in the
 * thread's buffer. A hook that measures something else takes the walk alone.
 *
 * Context: async-signal-safe. It may interrupt itself: the inner call then touches neither the
 *          walk nor the buffer. Its time is added to the next sample.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_CAPTURE_CAPTURE_H
#define PP_PRELOAD_SIGNAL_SAFE_CAPTURE_CAPTURE_H

#include "preload/signal_safe/state/thread.h"
#include "unwind/arch.h"

/* The state of the thread at the place that is sampled. */
struct pp_origin {
	struct pp_regs regs;
	const ucontext_t *context; /* of the signal that is being handled, or NULL */
	bool are_faults_blocked;   /* as for pp_guard_run */
};

/*
 * `flags` are PP_SAMPLE_*. With no `origin`, the sample says that its stack was not seen. Memory
 * that faults cuts the stack, and does no more.
 */
void pp_capture(struct pp_thread *thread, const struct pp_origin *origin, uint64_t weight_ns,
		uint16_t flags);

/*
 * The thread has waited for a CPU at `origin`, until now. If no walk can be made nothing is stored,
 * and the sampler writes that time as unplaced.
 */
void pp_capture_cpu_wait(struct pp_thread *thread, const struct pp_origin *origin,
			 uint64_t wait_ns);

/*
 * The walk and its annotations alone, with our signal blocked and the thread's buffers mapped.
 * Nothing is stored, and the frames last until the thread's next walk.
 */
void pp_capture_stack(struct pp_thread *thread, const struct pp_origin *origin,
		      struct pp_stream_sample *sample_ret);

/* On the thread itself: store what pp_timer_take_system_ns gives. */
void pp_capture_system_time(struct pp_thread *thread);

#endif
