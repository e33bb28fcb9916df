/*
 * Weaving an interpreter's frames into a sample's native stack. An interpreter links its frames
 * from the innermost outward, so the new stack is built in that order, from the end of the
 * annotation's buffer down.
 *
 * A reader adds the frames that one call of the interpreter's loop is running, and then places
 * them: says which native frame that call is. They become its callees, and the callers of the
 * native frames further in. Frames that were added and not placed are dropped.
 *
 * Context: an annotator's.
 */
#ifndef PP_INTERPRETERS_BASE_WEAVE_H
#define PP_INTERPRETERS_BASE_WEAVE_H

#include "interpreters/base/annotation.h"

/* A place is the index of a frame in the walk, or one of these. */
enum {
	PP_PLACE_BEYOND = -1, /* in the outer part that a cut walk lacks */
	PP_PLACE_NONE = -2,
};

struct pp_weave {
	struct pp_annotation *annotation;
	int32_t next; /* the innermost place that is still to be had */

	/* Private. */
	const uint64_t *input, *input_end;
	uint64_t *output, *placed;
	bool is_full;
};

/* One annotator may weave several times, one after the other. */
struct pp_weave pp_weave_begin(struct pp_annotation *annotation);
void pp_weave_end(struct pp_weave *weave);

/* False once the stack is full: then place what has been added, and end. */
bool pp_weave_add(struct pp_weave *weave, uint64_t frame);

static inline bool pp_weave_has_unplaced(const struct pp_weave *weave)
{
	return weave->output != weave->placed;
}

static inline void pp_weave_drop_unplaced(struct pp_weave *weave)
{
	weave->output = weave->placed;
}

/* For frames that could only be had from the outermost inward: the last `count` added. */
void pp_weave_reverse_latest(struct pp_weave *weave, size_t count);

/* `place` is from PP_PLACE_BEYOND to `next`. */
void pp_weave_place(struct pp_weave *weave, int32_t place);

/* The place, of those to be had, whose frame holds this address on the stack. */
int32_t pp_weave_place_of(const struct pp_weave *weave, uint64_t stack_avma);

/* The innermost place, up to `from`, that runs code in this range; else PP_PLACE_NONE. */
int32_t pp_place_in_code(const struct pp_walk *walk, int32_t from, uint64_t start_avma,
			 uint64_t size);

#endif
