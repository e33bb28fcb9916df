/*
 * One buffer serves the whole chain, as a gap buffer. Before an annotator first writes, the stack
 * so far is moved to the buffer's end. Output then grows from the start toward the unread input.
 */
#include "preload/signal_safe/capture/annotate.h"

#include <string.h>

#include "format/stream/records.h"
#include "unwind/hot.h"

static PP_HOT_DATA pp_annotator_fn *_Atomic annotators[PP_ANNOTATORS];

void pp_annotator_enable(enum pp_annotator which, pp_annotator_fn *annotator)
{
	if (!annotators[which])
		annotators[which] = annotator;
}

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

/* Apart, so that a process with no annotator does not touch this code. */
static __attribute__((noinline)) void run_chain(struct pp_annotation *annotation,
						struct pp_stream_sample *sample)
{
	for (size_t i = 0; i < PP_ANNOTATORS; i++) {
		pp_annotator_fn *annotator = annotators[i];

		if (!annotator)
			continue;
		annotation->input = sample->frames;
		annotation->input_end = sample->frames + sample->depth;
		annotation->output = NULL;
		annotator(annotation);
		if (!annotation->output) {
			sample->frames = annotation->input;
			sample->depth = annotation->input_end - annotation->input;
			continue;
		}
		pp_annotation_pass(annotation, UINT32_MAX);
		sample->frames = annotation->buffer;
		sample->depth = annotation->output - annotation->buffer;
	}
	sample->mark = annotation->mark;
	if (annotation->has_root)
		sample->stop = PP_STOP_ROOT;
	if (annotation->has_overflowed)
		sample->stop = PP_STOP_FULL;
}

PP_HOT void pp_annotate(struct pp_thread *thread, const struct pp_target *target,
			const struct pp_regs *regs, const struct pp_walk *walk, uint64_t *scratch,
			struct pp_stream_sample *sample)
{
	bool has_any = false;

	sample->frames = walk->frames;
	sample->depth = walk->depth;
	sample->mark = thread->mark;
	sample->stop = walk->stop;
	sample->flags |= walk->by_frame_pointer ? PP_SAMPLE_BY_FRAME_POINTER : 0;
	for (size_t i = 0; i < PP_ANNOTATORS; i++)
		has_any |= annotators[i] != NULL;
	if (has_any)
		run_chain(&(struct pp_annotation){ .thread = thread,
						   .sample = sample,
						   .regs = regs,
						   .walk = walk,
						   .memory.target = target,
						   .mark = sample->mark,
						   .buffer = scratch },
			  sample);
}
