/*
 * One buffer serves the whole chain, as a gap buffer. Before an annotator first writes, the stack
 * so far is moved to the buffer's end. Output then grows from the start toward the unread input.
 */
#include "interpreters/base/annotation.h"

#include <string.h>

#include "format/stream/records.h"

static void begin_output(struct pp_annotation *annotation)
{
	size_t depth = annotation->input_end - annotation->input;

	if (annotation->output)
		return;
	annotation->output = annotation->buffer;
	annotation->native_count = 0;
	if (annotation->input != annotation->buffer)
		return;
	annotation->input_end = annotation->buffer + PP_STACK_MAX_FRAMES;
	annotation->input = memmove(annotation->buffer + PP_STACK_MAX_FRAMES - depth,
				    annotation->buffer, depth * sizeof(uint64_t));
}

void pp_annotation_pass(struct pp_annotation *annotation, uint32_t native_count)
{
	begin_output(annotation);
	while (annotation->input < annotation->input_end) {
		bool is_native = pp_annotation_kind(*annotation->input) == 0;

		if (is_native && annotation->native_count >= native_count)
			return;
		annotation->native_count += is_native;
		*annotation->output++ = *annotation->input++;
	}
}

void pp_annotation_add(struct pp_annotation *annotation, uint64_t frame)
{
	begin_output(annotation);
	if ((annotation->output - annotation->buffer) +
		    (annotation->input_end - annotation->input) <
	    PP_STACK_MAX_FRAMES)
		*annotation->output++ = frame;
	else
		annotation->has_overflowed = true;
}

void pp_annotation_replace(struct pp_annotation *annotation, uint32_t index, uint64_t avma)
{
	pp_annotation_pass(annotation, index + 1);
	annotation->output[-1] = avma;
}

void pp_annotation_run(struct pp_annotation *annotation, pp_annotator_fn *annotator,
		       struct pp_stream_sample *sample)
{
	annotation->input = sample->frames;
	annotation->input_end = sample->frames + sample->depth;
	annotation->output = NULL;
	annotator(annotation);
	if (annotation->output) {
		pp_annotation_pass(annotation, UINT32_MAX);
		sample->frames = annotation->buffer;
		sample->depth = annotation->output - annotation->buffer;
	} else {
		sample->frames = annotation->input;
		sample->depth = annotation->input_end - annotation->input;
	}
	sample->mark = annotation->mark;
	if (annotation->has_root)
		sample->stop = PP_STOP_ROOT;
	if (annotation->has_overflowed)
		sample->stop = PP_STOP_FULL;
}
