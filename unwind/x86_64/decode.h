/*
 * Decoding x86-64 instructions: the length of every one, and the meaning of the few that make
 * frames. Async-signal-safe; the bytes may be garbage.
 */
#ifndef PP_UNWIND_X86_64_DECODE_H
#define PP_UNWIND_X86_64_DECODE_H

#include "unwind/memory/code_reader.h"
#include "unwind/model/instruction.h"

enum { PP_INSTRUCTION_MAX_BYTES = 15 };

/* Decode the instruction at the start of `code`. False if it is invalid or cut short. */
bool pp_instruction_decode(struct pp_cursor code, uint64_t avma,
			   struct pp_instruction *instruction_ret);

/* The same for the instruction at `avma` in the target. */
bool pp_code_decode(const struct pp_code_reader *code, uint64_t avma,
		    struct pp_instruction *instruction_ret);

/*
 * The same, but `reg` and `base` may be any general register, and a push from memory has its
 * `base`. So has a jump to a register. Any operand in memory has its `memory_base` and `amount`.
 * Writes of single bytes, and to registers that are not named, are left out.
 */
bool pp_code_decode_fully(const struct pp_code_reader *code, uint64_t avma,
			  struct pp_instruction *instruction_ret);

/*
 * Do the bytes before `avma` decode as a call that ends there? Instructions vary in length, so the
 * end of some other instruction may look like one.
 */
bool pp_code_call_before(const struct pp_code_reader *code, uint64_t avma,
			 struct pp_instruction *call_ret);

/* Is the code at `avma` a PLT entry, which does nothing but make this jump? */
bool pp_code_is_stub(const struct pp_code_reader *code, uint64_t avma,
		     struct pp_instruction *jump_ret);

#endif
