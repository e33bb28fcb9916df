/* From a thread's registers to the stack of a sample. Its frames last until the next call. */
#ifndef PP_OUTSIDE_SAMPLING_STACKS_H
#define PP_OUTSIDE_SAMPLING_STACKS_H

#include "outside/sampling/model.h"

/*
 * For a thread that stands still: it is stopped, or blocked. If its memory may not be read, the
 * sample is left as it is.
 */
void pp_stack_of_still(struct pp_outside_thread *thread, const struct pp_regs *regs,
		       struct pp_stream_sample *sample);
void pp_stack_of_stopped(struct pp_outside_thread *thread, const struct pp_stopped *stopped,
			 struct pp_stream_sample *sample);

/* The whole sample, from perf's copy of the stack. False if that is of no use. */
bool pp_stack_of_perf(struct pp_outside_thread *thread, const struct pp_perf_record *record,
		      struct pp_stream_sample *sample_ret);

/* The image's unwinder, which is made at the first need. */
struct pp_unwinder *pp_unwinder_of(struct pp_sampled_image *image);

#endif
