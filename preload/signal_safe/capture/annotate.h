/*
 * Annotators add to a sample what only a runtime or the API knows: frames, and a mark. They form a
 * chain, in which each gets the stack that the one before has left.
 *
 * Context: an annotator runs after a walk, on the thread itself or on the sampler while the thread
 *          is blocked. It must be async-signal-safe and bounded, and use no thread-local storage.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_CAPTURE_ANNOTATE_H
#define PP_PRELOAD_SIGNAL_SAFE_CAPTURE_ANNOTATE_H

#include "preload/signal_safe/state/thread.h"
#include "unwind/arch.h"
#include "unwind/memory/target.h"
#include "unwind/unwinder.h"

/* The order of the chain. */
enum pp_annotator {
	PP_ANNOTATOR_V8,
	PP_ANNOTATOR_INTERPRETERS,
	PP_ANNOTATOR_CORECLR,
	PP_ANNOTATOR_TASKS,
	PP_ANNOTATORS,
};

struct pp_annotation {
	struct pp_thread *thread;
	const struct pp_stream_sample *sample; /* for its time, kind, weight and activity */
	const struct pp_regs *regs;
	const struct pp_walk *walk; /* the native frames, and the stack pointer of each */
	struct pp_memory memory;    /* reads what may be gone, and never faults */
	enum pp_mark mark;	    /* starts as the thread's own; an annotator may change it */
	bool has_root; /* set by an annotator: the walk was cut only where a coroutine begins */

	/* Private, but to interpreters/weave.c, which puts a new stack in place of the input. */
	uint64_t *buffer, *output;
	const uint64_t *input, *input_end;
	uint32_t native_count;
	bool has_overflowed;
};

typedef void pp_annotator_fn(struct pp_annotation *annotation);

/* For good, from any thread. Until then an annotator costs a sample nothing. */
void pp_annotator_enable(enum pp_annotator which, pp_annotator_fn *annotator);

/*
 * For an annotator, which works from the outermost frame inward: pass on the frames up to the end
 * of the first `native_count` of the walk, with all that earlier annotators put after those. What
 * an annotator does not pass on is passed on when it returns.
 */
void pp_annotation_pass(struct pp_annotation *annotation, uint32_t native_count);

/*
 * For an annotator: put an annotation frame next. If there is no room the stack is marked as cut.
 */
void pp_annotation_add(struct pp_annotation *annotation, uint64_t frame);

/* For the first annotator: pass on frames up to the walk's `index`, which becomes `avma`. */
void pp_annotation_replace(struct pp_annotation *annotation, uint32_t index, uint64_t avma);

/*
 * Run the chain on a walk, and fill in the sample's stack, its mark and why it ends. `scratch` has
 * room for PP_STACK_MAX_FRAMES, and may become the stack.
 */
void pp_annotate(struct pp_thread *thread, const struct pp_target *target,
		 const struct pp_regs *regs, const struct pp_walk *walk, uint64_t *scratch,
		 struct pp_stream_sample *sample);

#endif
