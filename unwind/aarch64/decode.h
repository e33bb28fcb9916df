/*
 * Decoding arm64 instructions: their flow of control, the moves, sums, loads and stores that make
 * frames, and which general registers the others write. Async-signal-safe; the bytes may be
 * garbage.
 */
#ifndef PP_UNWIND_AARCH64_DECODE_H
#define PP_UNWIND_AARCH64_DECODE_H

#include "unwind/memory/code_reader.h"
#include "unwind/model/instruction.h"

enum { PP_INSTRUCTION_MAX_BYTES = 4 };

/*
 * Decode the instruction at the start of `code`. False if it is cut short or not aligned; one that
 * is undefined is a trap, where that is easy to tell. Registers may be any general ones, and the
 * zero register is PP_REG_COUNT. A call, jump or return through a register has that as its `base`.
 * Signing a pointer and checking its signature count as leaving it alone.
 */
bool pp_instruction_decode(struct pp_cursor code, uint64_t avma,
			   struct pp_instruction *instruction_ret);

/* The four bytes of the instruction at `avma` in the target, or 0, which is undefined. */
uint32_t pp_code_word(const struct pp_code_reader *code, uint64_t avma);

/*
 * Decode the instruction at `avma` in the target. A jump or call through a register has its
 * destination, if the instructions just before it set that as PLT entries and linkers' veneers do.
 */
bool pp_code_decode(const struct pp_code_reader *code, uint64_t avma,
		    struct pp_instruction *instruction_ret);

static inline bool pp_code_decode_fully(const struct pp_code_reader *code, uint64_t avma,
					struct pp_instruction *instruction_ret)
{
	return pp_code_decode(code, avma, instruction_ret);
}

/* Is the instruction that ends at `avma` a call? */
bool pp_code_call_before(const struct pp_code_reader *code, uint64_t avma,
			 struct pp_instruction *call_ret);

/* Is the code at `avma` a PLT entry or a veneer, which does nothing but make this jump? */
bool pp_code_is_stub(const struct pp_code_reader *code, uint64_t avma,
		     struct pp_instruction *jump_ret);

#endif
