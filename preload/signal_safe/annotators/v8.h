/*
 * Names V8's interpreted frames. They all return into one built-in function, the interpreter's
 * entry trampoline, but each holds its place in its bytecode. That address takes the trampoline's
 * place in the stack, and is named later as JIT code is.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_V8_H
#define PP_PRELOAD_SIGNAL_SAFE_ANNOTATORS_V8_H

#include "format/common.h"

struct pp_v8_layout {
	/* From the frame pointer to these slots of an interpreted frame. */
	int context_slot, bytecode_array_slot, bytecode_offset_slot;
	/* From the start of a BytecodeArray to its first bytecode. */
	int bytecode_data;
	/* The built-in functions in node's own file, and the trampoline's place among them. */
	uint64_t builtins_avma, builtins_size, trampoline_offset, trampoline_size;
	/* Where among them the handlers of the bytecodes lie. */
	uint64_t handlers_offset, handlers_size;
	/* The routine that builds the frames of baseline code. */
	uint64_t prologue_offset, prologue_size;
	/* Where deoptimized frames return to, in place of the trampoline. */
	uint32_t continuation_offsets[16], continuation_count;
};

/* Once. It then reads the frames of each thread that has a `v8_builtins_avma`. */
void pp_v8_annotator_enable(const struct pp_v8_layout *layout);

#endif
