#include "preload/signal_safe/capture/annotate.h"

#include "preload/signal_safe/state/thread.h"
#include "unwind/hot.h"

static PP_HOT_DATA pp_annotator_fn *_Atomic annotators[4];

void pp_annotator_add(pp_annotator_fn *annotator)
{
	for (size_t i = 0; i < PP_COUNT_OF(annotators); i++) {
		pp_annotator_fn *present = NULL;

		if (atomic_compare_exchange_strong(&annotators[i], &present, annotator) ||
		    present == annotator)
			return;
	}
}

PP_HOT void pp_annotate(struct pp_thread *thread, const struct pp_unwind_source *source,
			const struct pp_walk *walk, uint64_t *scratch,
			struct pp_stream_sample *sample)
{
	struct pp_annotation annotation = { thread->mark, scratch, 0 };

	for (size_t i = 0; i < PP_COUNT_OF(annotators) && annotators[i]; i++)
		annotators[i](thread, source, walk, &annotation);
	sample->frames = annotation.depth > 0 ? scratch : walk->frames;
	sample->depth = annotation.depth > 0 ? annotation.depth : walk->depth;
	sample->mark = annotation.mark;
	sample->stop = walk->stop;
	sample->flags |= walk->by_frame_pointer ? PP_SAMPLE_BY_FRAME_POINTER : 0;
}
