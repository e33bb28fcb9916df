/*
 * The interpreters and the JVM of a sampled image: finding them among its modules, and running the
 * readers of interpreters/ on its samples. An image that has one is sampled by stops from then on.
 */
#ifndef PP_OUTSIDE_SAMPLING_INTERPRETED_H
#define PP_OUTSIDE_SAMPLING_INTERPRETED_H

#include "outside/sampling/model.h"

/* After a walk: look at the modules that it has met. True if one has a reader: walk again. */
bool pp_interpreted_find(struct pp_sampled_image *image, const struct pp_walk *walk, bool is_still);

/* As a pp_runtime_step_fn, for a thread that stands still. */
enum pp_step pp_interpreted_step(struct pp_sampled_image *image, struct pp_walker *walker,
				 struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

/*
 * Add the interpreters' frames to a sample that has the thread's walk as its stack. Unless the
 * thread `is_still`, they are only marked as unread. The frames last until the next call.
 */
void pp_interpreted_annotate(struct pp_outside_thread *thread, const struct pp_target *target,
			     const struct pp_regs *regs, bool is_still,
			     struct pp_stream_sample *sample);

void pp_interpreted_free(struct pp_sampled_image *image);

#endif
