/*
 * What an instruction does to the flow of control, the stack pointer and the frame pointer. Each
 * CPU has its own implementation. Async-signal-safe; the bytes may be garbage.
 */
#ifndef PP_UNWIND_MODEL_INSTRUCTION_H
#define PP_UNWIND_MODEL_INSTRUCTION_H

#include "unwind/unwinder.h"

enum { PP_INSTRUCTION_MAX_BYTES = 15, PP_CALL_MAX_BYTES = 8 };

enum pp_effect {
	PP_DOES_OTHER,
	PP_DOES_CALL,
	PP_DOES_JUMP,
	PP_DOES_BRANCH,
	PP_DOES_RETURN,
	PP_DOES_TRAP,
	PP_DOES_LANDING_PAD, /* marks the target of an indirect call */
	PP_DOES_PUSH,	     /* `reg` */
	PP_DOES_POP,	     /* `reg` */
	PP_DOES_LEAVE,	     /* sp = fp, then pop fp */
	PP_DOES_SET,	     /* reg = base + amount */
	PP_DOES_LOAD,	     /* reg = the word at base + amount */
	PP_DOES_STORE,	     /* the word at base + amount = reg */
	PP_DOES_CLOBBER,     /* `reg` takes a value that cannot be followed */
};

enum pp_destination { PP_DESTINATION_UNKNOWN, PP_DESTINATION_DIRECT, PP_DESTINATION_IN_SLOT };

/* `reg` and `base` are PP_REG_SP, PP_REG_FP, or PP_REG_COUNT for anything else. */
struct pp_instruction {
	enum pp_effect effect;
	enum pp_destination destination;
	uint64_t destination_avma; /* of the code, or of the slot that points at it */
	int32_t amount;
	uint8_t length, reg, base;
};

/* Decode the instruction at the start of `code`. False if it is invalid or cut short. */
bool pp_instruction_decode(struct pp_cursor code, uint64_t avma,
			   struct pp_instruction *instruction_ret);

/* Is there a call that ends where `code` does, at `end_avma`? */
bool pp_instruction_call_before(struct pp_bytes code, uint64_t end_avma,
				struct pp_instruction *call_ret);

/* Places where neither unwind tables nor frame records tell the truth. */
enum pp_code_pattern {
	PP_PATTERN_PROCESS_ENTRY, /* the first instructions of a process */
	PP_PATTERN_CONTEXT_START, /* what a function started by makecontext returns to */
	PP_PATTERN_SIGNAL_RETURN, /* what a signal handler returns to */
	PP_PATTERN_OSR_ENTRY, /* the start of a method that CoreCLR swaps in for a running one */
	PP_PATTERN_CLONE,     /* the system call that makes a thread */
};

enum { PP_PATTERN_MAX_BYTES = 16, PP_ENTRY_CODE_BYTES = 96, PP_CLONE_CODE_BYTES = 16 };

bool pp_instruction_is_pattern(struct pp_cursor code, enum pp_code_pattern pattern);

#endif
