#include "preload/signal_safe/capture/annotate.h"

#include "format/stream/records.h"
#include "unwind/hot.h"

static PP_HOT_DATA pp_annotator_fn *_Atomic annotators[PP_ANNOTATORS];

void pp_annotator_enable(enum pp_annotator which, pp_annotator_fn *annotator)
{
	if (!annotators[which])
		annotators[which] = annotator;
}

/* Apart, so that a process with no annotator does not touch this code. */
static __attribute__((noinline)) void run_chain(struct pp_annotation *annotation,
						struct pp_stream_sample *sample)
{
	for (size_t i = 0; i < PP_ANNOTATORS; i++) {
		pp_annotator_fn *annotator = annotators[i];

		if (annotator)
			pp_annotation_run(annotation, annotator, sample);
	}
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
		run_chain(&(struct pp_annotation){ .context = thread,
						   .sample = sample,
						   .regs = regs,
						   .walk = walk,
						   .memory.target = target,
						   .mark = sample->mark,
						   .buffer = scratch },
			  sample);
}
