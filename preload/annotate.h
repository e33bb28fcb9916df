/* What a runtime or the API adds to a sample. */
#ifndef PP_PRELOAD_ANNOTATE_H
#define PP_PRELOAD_ANNOTATE_H

#include "unwind/unwind.h"

enum { PP_ANNOTATION_MAX_FRAMES = 64 };

struct pp_thread;

struct pp_annotation {
	enum pp_mark mark; /* starts as the thread's own */
	uint32_t count;
	uint64_t frames[PP_ANNOTATION_MAX_FRAMES]; /* they follow the sample's innermost frame */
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

void pp_annotate(struct pp_thread *thread, const struct pp_unwind_source *source,
		 const struct pp_walk *walk, struct pp_annotation *annotation_ret);

#endif
