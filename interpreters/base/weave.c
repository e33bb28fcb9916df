#include "interpreters/base/weave.h"

#include <string.h>

#include "format/stream/records.h"

struct pp_weave pp_weave_begin(struct pp_annotation *annotation)
{
	const uint64_t *input = annotation->input;
	size_t depth = annotation->input_end - input;
	uint64_t *end = annotation->buffer + PP_STACK_MAX_FRAMES;

	/* The output of an earlier weave has to make way. */
	if (annotation->input_end == end)
		input = memmove(annotation->buffer, input, depth * sizeof(*input));
	return (struct pp_weave){ .annotation = annotation,
				  .next = (int32_t)annotation->walk->depth - 1,
				  .input = input,
				  .input_end = input + depth,
				  .output = end,
				  .placed = end };
}

/* How many more frames the output may take: up to the depth of a walk, and not over the input. */
static size_t room(const struct pp_weave *weave)
{
	const uint64_t *buffer = weave->annotation->buffer;
	const uint64_t *floor = buffer + PP_STACK_MAX_FRAMES - PP_UNWIND_MAX_FRAMES;

	if (weave->input == buffer && weave->input_end > floor)
		floor = weave->input_end;
	return weave->output > floor ? weave->output - floor : 0;
}

bool pp_weave_add(struct pp_weave *weave, uint64_t frame)
{
	weave->is_full |= room(weave) == 0;
	if (!weave->is_full)
		*--weave->output = frame;
	return !weave->is_full;
}

void pp_weave_reverse_latest(struct pp_weave *weave, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		uint64_t frame = weave->output[i];

		weave->output[i] = weave->output[count - 1 - i];
		weave->output[count - 1 - i] = frame;
	}
}

void pp_weave_place(struct pp_weave *weave, int32_t place)
{
	size_t added = weave->placed - weave->output, passed = 0;

	while (weave->input_end - passed > weave->input &&
	       (weave->next > place || place == PP_PLACE_BEYOND))
		weave->next -= pp_annotation_kind(weave->input_end[-(ptrdiff_t)++passed]) == 0;
	size_t space = added + room(weave);

	/* Of a stack that is too deep, the innermost frames are kept. */
	weave->is_full |= added + passed > space;
	passed = PP_MIN(passed, space);
	size_t kept = PP_MIN(added, space - passed);

	weave->input_end -= passed;
	weave->output = memmove(weave->placed - passed - kept, weave->placed - kept,
				kept * sizeof(uint64_t));
	memmove(weave->output + kept, weave->input_end, passed * sizeof(uint64_t));
	weave->placed = weave->output;
	if (weave->is_full)
		weave->input_end = weave->input;
}

void pp_weave_end(struct pp_weave *weave)
{
	struct pp_annotation *annotation = weave->annotation;

	pp_weave_drop_unplaced(weave);
	pp_weave_place(weave, PP_PLACE_BEYOND);
	annotation->input = weave->output;
	annotation->input_end = annotation->buffer + PP_STACK_MAX_FRAMES;
	annotation->has_overflowed |= weave->is_full;
}

int32_t pp_weave_place_of(const struct pp_weave *weave, uint64_t stack_avma)
{
	const struct pp_walk *walk = weave->annotation->walk;

	for (int32_t i = weave->next; i > 0; i--) {
		if (pp_walk_sp(walk, i) <= stack_avma && stack_avma < pp_walk_sp(walk, i - 1))
			return i;
	}
	return walk->stop == PP_STOP_ROOT ? PP_PLACE_NONE : PP_PLACE_BEYOND;
}

int32_t pp_place_in_code(const struct pp_walk *walk, int32_t from, uint64_t start_avma,
			 uint64_t size)
{
	for (int32_t i = from; i >= 0; i--) {
		if (walk->frames[i] - start_avma < size)
			return i;
	}
	return PP_PLACE_NONE;
}
