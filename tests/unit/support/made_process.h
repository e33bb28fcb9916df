/* A process made by hand, for the unwinder: one object, a copy of its code as JIT code, a stack. */
#ifndef PP_TESTS_MADE_PROCESS_H
#define PP_TESTS_MADE_PROCESS_H

#include "unwind/unwinder.h"

#define PP_BYTES(text)                                                                             \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}

enum { PP_MADE_FUNCTION_BYTES = 64, PP_MADE_STACK_WORDS = 32, PP_MADE_MAX_FUNCTIONS = 32 };

/* Addresses. Function n of the object is at PP_MADE_CODE plus n times its size, and so on. */
enum { PP_MADE_OBJECT = 0x30000000, PP_MADE_CODE = PP_MADE_OBJECT + 0x100 };
enum { PP_MADE_JIT = 0x40000000, PP_MADE_STACK = 0x70000000 };

struct pp_made_function {
	struct pp_bytes code; /* the rest is filled with traps */
	struct pp_bytes cfi;  /* runs after the rules for a function's entry; NULL for no table */
	bool is_signal_frame;
};

struct pp_made_process {
	struct pp_target target;
	uint64_t *stack; /* PP_MADE_STACK_WORDS of them, zeroed */
	/* .eh_frame_hdr and .eh_frame, directly before unreadable memory. NULL unloads the object.
	 */
	uint8_t *tables;
	size_t tables_size;
	size_t code_size;
	bool is_permanent;
};

/* There is one at a time: this ends the last, and forgets its JIT code. */
struct pp_made_process *pp_made_process(const struct pp_made_function *functions, unsigned count,
					enum pp_unwind_method method);

/* Tell the unwinder the range of function `n` in the JIT's copy. */
void pp_made_register(unsigned n, struct pp_bytes unwinding);

/*
 * Make a process of any bytes, and walk it as its stack changes. Aborts if a walk breaks its
 * contract, or differs from one that reuses nothing. Returns the greatest depth.
 */
uint32_t pp_made_walk_garbage(const uint8_t *data, size_t size);

#endif
