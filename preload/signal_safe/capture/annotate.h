/* The library's chain of annotators (see interpreters/base/annotation.h). Async-signal-safe. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_CAPTURE_ANNOTATE_H
#define PP_PRELOAD_SIGNAL_SAFE_CAPTURE_ANNOTATE_H

#include "interpreters/base/annotation.h"
#include "preload/signal_safe/state/thread.h"

/* The order of the chain. */
enum pp_annotator {
	PP_ANNOTATOR_V8,
	PP_ANNOTATOR_INTERPRETERS,
	PP_ANNOTATOR_CORECLR,
	PP_ANNOTATOR_TASKS,
	PP_ANNOTATOR_LOCKS,
	PP_ANNOTATORS,
};

/* For an annotator of this chain: the thread whose sample it is. */
static inline struct pp_thread *pp_annotated_thread(const struct pp_annotation *annotation)
{
	return annotation->context;
}

/* For good, from any thread. Until then an annotator costs a sample nothing. */
void pp_annotator_enable(enum pp_annotator which, pp_annotator_fn *annotator);

/*
 * Run the chain on a walk, and fill in the sample's stack, its mark and why it ends. `scratch` has
 * room for PP_STACK_MAX_FRAMES, and may become the stack.
 */
void pp_annotate(struct pp_thread *thread, const struct pp_target *target,
		 const struct pp_regs *regs, const struct pp_walk *walk, uint64_t *scratch,
		 struct pp_stream_sample *sample);

#endif
