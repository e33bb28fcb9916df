#include "preload/signal_safe/annotators/v8.h"

#include "preload/signal_safe/capture/annotate.h"

/* V8 tells a pointer from a small integer by the lowest bit; the integer is the upper half. */
enum { POINTER_TAG = 1, INTEGER_SHIFT = 32 };
/* The saved frame pointer and the return address lie between a frame and its caller's sp. */
enum { FRAME_RECORD_SIZE = 16 };
/* The offset of the length in a BytecodeArray. */
enum { ARRAY_LENGTH = 8 };

static struct pp_v8_layout v8;

/* Is `avma` in this part of either copy of the built-in functions? */
static bool is_in(const struct pp_annotation *annotation, uint64_t avma, uint64_t offset,
		  uint64_t size)
{
	return avma - pp_annotated_thread(annotation)->v8_builtins_avma - offset < size ||
	       avma - v8.builtins_avma - offset < size;
}

/*
 * A frame's offset is stored only before calls. The handler of a bytecode has the true one in a
 * register, unless it has put that to another use. Returns `stored` then.
 */
static uint64_t running_offset(struct pp_annotation *annotation, uint64_t array, uint64_t stored)
{
	const struct pp_regs *regs = annotation->regs;
	uint64_t held_array, offset, length;

	if (!pp_regs_get(regs, PP_V8_REG_BYTECODE_ARRAY, &held_array) || held_array != array ||
	    !pp_regs_get(regs, PP_V8_REG_BYTECODE_OFFSET, &offset) ||
	    !pp_memory_word(&annotation->memory, array - POINTER_TAG + ARRAY_LENGTH, &length))
		return stored;
	return offset + POINTER_TAG - v8.bytecode_data < length >> INTEGER_SHIFT ? offset : stored;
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
	offset >>= INTEGER_SHIFT;
	if (index + 2 == annotation->walk->depth &&
	    is_in(annotation, annotation->walk->frames[index + 1], v8.handlers_offset,
		  v8.handlers_size))
		offset = running_offset(annotation, array, offset);
	uint64_t avma = array + offset;

	return avma >> PP_FRAME_KIND_SHIFT ? 0 : avma;
}

static bool may_be_interpreted(const struct pp_annotation *annotation, uint64_t avma)
{
	if (!is_in(annotation, avma, 0, v8.builtins_size))
		return false;
	for (uint32_t i = 0; i < v8.continuation_count; i++) {
		if (is_in(annotation, avma + 1, v8.continuation_offsets[i], 1))
			return true;
	}
	return is_in(annotation, avma, v8.trampoline_offset, v8.trampoline_size);
}

static void annotate(struct pp_annotation *annotation)
{
	const struct pp_walk *walk = annotation->walk;

	for (uint32_t i = 1; pp_annotated_thread(annotation)->v8_builtins_avma && i < walk->depth;
	     i++) {
		if (!may_be_interpreted(annotation, walk->frames[i]))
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
