/*
 * A process made by hand, for the unwinder: one object, a copy of its code as JIT code, a stack.
 * Nothing is mapped at its addresses, so an unwinder that took one for a pointer would fault.
 */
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
enum { PP_MADE_OBJECT_BYTES = 0x4000 };
enum { PP_MADE_JIT = 0x40000000, PP_MADE_STACK = 0x70000000 };

struct pp_made_function {
	struct pp_bytes code; /* the rest is filled with traps */
	struct pp_bytes cfi;  /* runs after the rules for a function's entry; NULL for no table */
	bool is_signal_frame;
};

/* It is large, and never released: keep it in static storage, where it starts as zeros. */
struct pp_made_process {
	struct pp_unwinder unwinder;
	struct pp_target target;
	uint8_t *image;	 /* the object's bytes, between pages that fault */
	uint64_t *stack; /* PP_MADE_STACK_WORDS of them, zeroed */
	/* .eh_frame_hdr and .eh_frame, at the end of the image. NULL unloads the object. */
	uint8_t *tables;
	size_t tables_size;
	size_t code_size;
	bool is_permanent;
};

/* Give `process` a new object and stack and no registered JIT code, in its next generation. */
void pp_made_load(struct pp_made_process *process, const struct pp_made_function *functions,
		  unsigned count, enum pp_unwind_method method);

/* Tell the unwinder the range of function `n` in the JIT's copy. */
void pp_made_register(struct pp_made_process *process, unsigned n, struct pp_bytes unwinding);

void pp_made_unwind(struct pp_made_process *process, const struct pp_regs *regs,
		    struct pp_walk *walk);

/*
 * Make a process of any bytes, and walk it as its stack changes. Aborts if a walk breaks its
 * contract, or differs from one that reuses nothing. Returns the greatest depth.
 */
uint32_t pp_made_walk_garbage(const uint8_t *data, size_t size);

/*
 * Do that with some of `functions`, with a few bytes changed, over random stacks. Returns how many
 * of 2,000 rounds got further than two frames.
 */
unsigned pp_made_walk_mutations(const struct pp_made_function *functions, unsigned count,
				unsigned seed);

/*
 * Take any bytes for an ELF object at PP_MADE_OBJECT, and ask all there is to ask of it. Aborts if
 * an answer breaks its contract. Returns how many things were found: the header, an extent, a
 * segment, notes of "GNU" and "Go", and the symbols "first" and "second".
 */
unsigned pp_made_read_elf_garbage(const uint8_t *data, size_t size);

#endif
