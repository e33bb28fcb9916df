/*
 * A HotSpot made by hand, for its reader: a code heap, a stack and a little more memory. Nothing is
 * mapped at its addresses, so a reader that took one for a pointer would fault.
 */
#ifndef PP_TESTS_MADE_JVM_H
#define PP_TESTS_MADE_JVM_H

#include "interpreters/hotspot/layout.h"
#include "unwind/unwinder.h"

/* Addresses. A blob of each kind has room for PP_JVM_CODE_BYTES of code. */
enum {
	PP_JVM_BASE = 0x10000,
	PP_JVM_CODE_BYTES = 192,
	PP_JVM_METHOD = PP_JVM_BASE + 0x040, /* its frame has 48 bytes once it is at offset 12 */
	PP_JVM_CALLER = PP_JVM_BASE + 0x140, /* another, with a frame of 32 bytes */
	PP_JVM_INTERPRETER = PP_JVM_BASE + 0x240,
	PP_JVM_ADAPTER = PP_JVM_BASE + 0x340,
	PP_JVM_STUB = PP_JVM_BASE + 0x440,
	PP_JVM_STACK = PP_JVM_BASE + 0xc00,
	PP_JVM_END = PP_JVM_BASE + 0x1000,
};

/* There is one, and this makes it anew. Its code is all traps, and its stack all zeros. */
void pp_made_jvm_reset(void);

void pp_made_jvm_put(uint64_t avma, const void *bytes, size_t size);

/* For reading its memory directly. */
struct pp_hotspot_reading pp_made_jvm_reading(void);

/* `walk` is as for pp_unwind. */
void pp_made_jvm_unwind(const struct pp_regs *regs, struct pp_walk *walk);

/*
 * Take any bytes for the code, the stack, the methods and the registers, then walk and read. Aborts
 * if either breaks its contract. Returns how many frames there were beside the first.
 */
unsigned pp_made_jvm_read_garbage(struct pp_bytes input);

#endif
