/* A JIT's list for gdb, in memory that is made up. For seeded tests, and for the fuzzer. */
#ifndef PP_TESTS_MADE_JIT_H
#define PP_TESTS_MADE_JIT_H

#include "preload/sampler/runtimes/jit_list.h"
#include "tests/unit/support/made_jit_object.h"

enum { PP_MADE_JIT_SLOTS = 8, PP_MADE_JIT_MEMORY = 0x20000000, PP_MADE_JIT_TEXT = 0x50000000 };

/* The process has it at PP_MADE_JIT_MEMORY. */
extern struct pp_made_jit {
	struct pp_jit_descriptor descriptor;
	struct pp_jit_entry entries[PP_MADE_JIT_SLOTS];
	struct pp_made_jit_object objects[PP_MADE_JIT_SLOTS];
} pp_made_jit;

/* The `copy` of a struct pp_jit_list. */
bool pp_made_jit_copy(uint64_t avma, void *bytes_ret, size_t size);

/* As LLVM does it. The slot's one function has 16 bytes, at PP_MADE_JIT_TEXT + 16 * slot. */
void pp_made_jit_register(unsigned slot, const char *name);
void pp_made_jit_unregister(unsigned slot);

/*
 * Take any bytes for an object, and then as damage to a list that is being followed. Aborts if a
 * record breaks its contract, or if code is left once the list is gone. Returns the count of loads.
 */
unsigned pp_made_jit_read_garbage(struct pp_bytes input);

#endif
