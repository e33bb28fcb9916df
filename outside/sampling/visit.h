/*
 * Looking at a process through /proc. Its one CPU clock tells cheaply whether any thread has run
 * that was not expected to, so a thread that has long been idle is seldom looked at.
 */
#ifndef PP_OUTSIDE_SAMPLING_VISIT_H
#define PP_OUTSIDE_SAMPLING_VISIT_H

#include "outside/sampling/model.h"

/* The method of a recording: samples whose weights add up to each thread's time. */
extern const struct pp_sampling_method pp_steady_sampling;

/*
 * Look at the threads that are due, and set the image's `due_ns`. It may find that the image
 * `is_gone` or `has_other_layout`. perf may have more to tell of it, so the caller acts on those
 * once it has drained the rings again.
 */
void pp_visit(struct pp_sampled_image *image, uint64_t now_ns);

/* Look at all threads, before their accounts are closed. */
void pp_visit_last(struct pp_sampled_image *image);

#endif
