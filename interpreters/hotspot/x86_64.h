/*
 * HotSpot's conventions on x86-64. An interpreted frame has a frame record, and fixed slots below
 * that. Its locals lie above, where it has extended its caller's frame:
 *
 *	sender sp --> | the caller's frame      |
 *	              | arguments and locals    |
 *	              | return address          |
 *	fp ---------> | the caller's fp         |
 *	              | sender sp               |
 *	              | ... method ... bcp ...  |
 *	sp ---------> | monitors and operands   |
 *
 * A compiled frame has a fixed size, with the same record at its top. But fp is a register like any
 * other there, and does not point at it.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_X86_64_H
#define PP_INTERPRETERS_HOTSPOT_X86_64_H

#include "interpreters/hotspot/layout.h"

#if !defined(__x86_64__)
#error "hotspot_step.c and this file know only x86-64."
#endif

/* In bytes from fp. */
enum {
	PP_HOTSPOT_SENDER_SP_SLOT = -8,
	PP_HOTSPOT_METHOD_SLOT = -24,
	PP_HOTSPOT_LOCALS_SLOT = -56, /* from JDK 9 on */
};

/* The slot of the pointer to the bytecode that is being run. */
static inline int pp_hotspot_bcp_slot(const struct pp_hotspot *jvm)
{
	return jvm->jdk == 8 ? -56 : -64;
}

enum {
	PP_HOTSPOT_REG_THROWING_PC = 1, /* rdx, on the way to an exception's handler */
	PP_HOTSPOT_REG_METHOD = 3,	/* rbx, on the way into the interpreter */
	PP_HOTSPOT_REG_HANDLER = 3,	/* rbx, or in C2's blob the next */
	PP_HOTSPOT_REG_C2_HANDLER = 8,
	PP_HOTSPOT_REG_SENDER_SP = 13, /* on the way into the interpreter */
	PP_HOTSPOT_REG_BCP = 13,       /* inside it */
};

/*
 * Whether an address in the interpreter is one that a Java method returns to. It follows no call,
 * since the interpreter pushes it and jumps. The code there begins by using the word at fp - 16.
 */
static inline bool pp_hotspot_is_return_entry(const struct pp_hotspot_reading *reading, uint64_t pc)
{
	return (pp_hotspot_word(reading, pc) & 0xffc700ff) == 0xf0450048;
}

/* The frame of Continuation.enterSpecial: a ContinuationEntry at its sp, and a frame record. */
enum { PP_HOTSPOT_ENTRY_PARENT = 8, PP_HOTSPOT_ENTRY_CONT = 16, PP_HOTSPOT_ENTRY_FRAME_BYTES = 80 };

#endif
