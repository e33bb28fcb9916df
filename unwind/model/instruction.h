/*
 * What unwinding needs to know of a machine instruction: its effect on the flow of control, on the
 * stack pointer and on the frame pointer. Each CPU has a decoder that fills this in.
 */
#ifndef PP_UNWIND_MODEL_INSTRUCTION_H
#define PP_UNWIND_MODEL_INSTRUCTION_H

#include <stdint.h>

enum pp_effect {
	PP_DOES_OTHER,
	PP_DOES_CALL,
	PP_DOES_JUMP,
	PP_DOES_BRANCH, /* a conditional jump */
	PP_DOES_RETURN,
	PP_DOES_TRAP,	     /* or anything else after which execution cannot be followed */
	PP_DOES_LANDING_PAD, /* marks a valid destination of an indirect call or jump */
	PP_DOES_PUSH,	     /* `reg` */
	PP_DOES_POP,	     /* `reg` */
	PP_DOES_LEAVE,	     /* sp = fp, then pop fp */
	PP_DOES_SET,	     /* reg = base + amount */
	PP_DOES_LOAD,	     /* reg = the word at base + amount */
	PP_DOES_STORE,	     /* the word at base + amount = reg */
	PP_DOES_CLOBBER,     /* `reg` takes a value that cannot be followed */
	PP_DOES_MASK,	     /* reg &= amount; where only sp and fp are told, that is a clobber */
	/* Only on arm64, where a mask is reg = base & amount. */
	PP_DOES_CONSTANT, /* reg = destination_avma */
	PP_DOES_ADD,	  /* reg = base + second_reg * amount */
};

/* Where a call, jump or branch goes. */
enum pp_destination {
	PP_DESTINATION_UNKNOWN, /* it depends on a register */
	PP_DESTINATION_DIRECT,	/* to `destination_avma` */
	PP_DESTINATION_IN_SLOT, /* to the address that is stored there, as in a GOT slot */
};

/* Registers are PP_REG_COUNT where there is none, or one that the decoder does not tell. */
struct pp_instruction {
	enum pp_effect effect;
	enum pp_destination destination;
	uint64_t destination_avma;
	int32_t amount;
	uint8_t length, reg, base;
	/* Only from a full decoding: what an operand in memory counts from, PP_REG_PC included. */
	uint8_t memory_base;
	/*
	 * Only on arm64. A load or store moves `second_reg` with the next word; a clobber hits it.
	 */
	uint8_t second_reg;
	int16_t base_change; /* is added to `base` afterwards, whatever the effect */
};

/* Code that is known by its bytes, since neither unwind tables nor frame records describe it. */
enum pp_code_pattern {
	PP_PATTERN_PROCESS_ENTRY, /* _start, of the loader or of the program */
	PP_PATTERN_CONTEXT_START, /* where a fiber returns: see PP_RULE_CONTEXT_START */
	PP_PATTERN_SIGNAL_RETURN, /* the rt_sigreturn trampoline that a signal handler returns to */
	PP_PATTERN_OSR_ENTRY,	  /* the start of a CoreCLR method for on-stack replacement */
	PP_PATTERN_CLONE,	  /* the clone or clone3 system call */
};

#endif
