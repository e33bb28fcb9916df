#include "preload/signal_safe/annotators/v8.h"

#include "preload/signal_safe/capture/annotate.h"

/* V8 tells a pointer from a small integer by the lowest bit; the integer is the upper half. */
enum { POINTER_TAG = 1, INTEGER_SHIFT = 32 };
/* The saved frame pointer and the return address lie between a frame and its caller's sp. */
enum { FRAME_RECORD_SIZE = 16 };

static struct pp_v8_layout v8;

static bool is_in_trampoline(uint64_t avma, uint64_t builtins_avma)
{
	return avma - builtins_avma - v8.trampoline_offset < v8.trampoline_size;
}

/*
 * The address of the bytecode that a frame runs, or 0 if the trampoline has yet to push these
 * slots. It also makes frames of other types, which have an integer in place of the context.
 */
static uint64_t bytecode_of(struct pp_annotation *annotation, uint32_t index)
{
	uint64_t fp = pp_walk_sp(annotation->walk, index - 1) - FRAME_RECORD_SIZE;
	struct pp_memory *memory = &annotation->memory;
	uint64_t context, array, offset;

	if (fp + v8.bytecode_offset_slot < pp_walk_sp(annotation->walk, index) ||
	    !pp_memory_stack_word(memory, fp + v8.context_slot, &context) ||
	    !pp_memory_stack_word(memory, fp + v8.bytecode_array_slot, &array) ||
	    !pp_memory_stack_word(memory, fp + v8.bytecode_offset_slot, &offset) ||
	    !(context & array & POINTER_TAG) || (uint32_t)offset != 0)
		return 0;
	// The offset counts from the tagged pointer, and so includes the array's header.
	uint64_t avma = array + (offset >> INTEGER_SHIFT);

	return avma >> PP_FRAME_KIND_SHIFT ? 0 : avma;
}

static void annotate(struct pp_annotation *annotation)
{
	const struct pp_walk *walk = annotation->walk;
	uint64_t own_builtins_avma = annotation->thread->v8_builtins_avma;

	for (uint32_t i = 1; own_builtins_avma && i < walk->depth; i++) {
		if (!is_in_trampoline(walk->frames[i], own_builtins_avma) &&
		    !is_in_trampoline(walk->frames[i], v8.builtins_avma))
			continue;
		uint64_t avma = bytecode_of(annotation, i);

		if (avma)
			pp_annotation_replace(annotation, i, avma);
	}
}

void pp_v8_annotator_enable(const struct pp_v8_layout *layout)
{
	v8 = *layout;
	pp_annotator_enable(PP_ANNOTATOR_V8, annotate);
}
