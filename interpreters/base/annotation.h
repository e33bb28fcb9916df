/*
 * Annotators add to a sample what only a runtime or the API knows: frames, and a mark. They form a
 * chain, in which each gets the stack that the one before has left.
 *
 * Context: an annotator runs after a walk, on the thread itself or elsewhere while the thread
 *          stands still. It must be async-signal-safe and bounded, and use no thread-local storage.
 */
#ifndef PP_INTERPRETERS_BASE_ANNOTATION_H
#define PP_INTERPRETERS_BASE_ANNOTATION_H

#include "format/common.h"
#include "unwind/unwinder.h"

/* What the readers of interpreters need to know of a thread. What is not known is 0. */
struct pp_reader_thread {
	uint32_t tid;
	uint64_t pthread; /* its pthread_t or its thread pointer, for pp_is_same_pthread */
	uint64_t stack_start_avma, stack_end_avma;
	uint64_t hint; /* the readers' own, to be kept from one sample to the next */
};

/* Its maker sets the members up to `buffer`, and leaves the rest as zeros. */
struct pp_annotation {
	void *context;			       /* the maker's, for its own annotators */
	struct pp_reader_thread *thread;       /* only readers need it */
	const struct pp_stream_sample *sample; /* for its time, kind, weight and activity */
	const struct pp_regs *regs;
	const struct pp_walk *walk; /* the native frames, and the stack pointer of each */
	struct pp_memory memory;    /* reads what may be gone, and never faults */
	enum pp_mark mark;	    /* starts as the thread's own; an annotator may change it */
	uint64_t *buffer; /* room for PP_STACK_MAX_FRAMES, which may become the sample's stack */

	bool has_root; /* set by an annotator: the walk was cut only where a coroutine begins */

	/* Private, but to weave.c, which puts a new stack in place of the input. */
	uint64_t *output;
	const uint64_t *input, *input_end;
	uint32_t native_count;
	bool has_overflowed;
};

typedef void pp_annotator_fn(struct pp_annotation *annotation);

/* Run the next annotator on the sample's stack, and update that, its mark and why it ends. */
void pp_annotation_run(struct pp_annotation *annotation, pp_annotator_fn *annotator,
		       struct pp_stream_sample *sample);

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

#endif
