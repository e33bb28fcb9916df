/* What a runtime or the API adds to a sample. */
#ifndef PP_PRELOAD_SIGNAL_SAFE_CAPTURE_ANNOTATE_H
#define PP_PRELOAD_SIGNAL_SAFE_CAPTURE_ANNOTATE_H

#include "unwind/unwind.h"

struct pp_thread;

struct pp_annotation {
	enum pp_mark mark; /* starts as the thread's own */
	/* To store another stack than the walk's, write all of it here and set the depth. */
	uint64_t *frames; /* room for PP_STACK_MAX_FRAMES */
	uint32_t depth;
};

/*
 * Runs after a walk: in the handler on `thread`, or on the sampler while `thread` is blocked. It
 * must be async-signal-safe, bounded, and use no thread-local storage. `source->view` reads memory
 * that may be gone.
 */
typedef void pp_annotator_fn(struct pp_thread *thread, const struct pp_unwind_source *source,
			     const struct pp_walk *walk, struct pp_annotation *annotation);

/* For good, from any thread. Each function is added once; there is room for four. */
void pp_annotator_add(pp_annotator_fn *annotator);

/* Fills in the sample's stack and mark, and adds to its flags. `scratch` may become the stack. */
void pp_annotate(struct pp_thread *thread, const struct pp_unwind_source *source,
		 const struct pp_walk *walk, uint64_t *scratch, struct pp_stream_sample *sample);

#endif
