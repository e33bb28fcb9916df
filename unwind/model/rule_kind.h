/*
 * The kinds of unwind rule. A rule says how to get from the frame at one instruction to its caller.
 * What it holds beside its kind depends on the CPU: see struct pp_rule.
 *
 * In the equations, sp, fp and pc are the frame's registers, and sp', fp' and pc' the caller's.
 * The CFA (DWARF's canonical frame address) is the value that sp had just before the call. Once a
 * rule has given the CFA, the rest follows in the same way for all kinds:
 *
 *	sp' = CFA
 *	pc' = the return address, saved at a fixed distance from the CFA
 *	fp' = fp, or the word at a fixed distance from the CFA if the function has saved it
 *
 * A frame record is the pair of words that fp points at in code that keeps frame pointers: the
 * caller's fp, and the return address.
 */
#ifndef PP_UNWIND_MODEL_RULE_KIND_H
#define PP_UNWIND_MODEL_RULE_KIND_H

#include <stdbool.h>

enum pp_rule_kind {
	PP_RULE_NONE, /* none has been found */

	/* These come from an unwind table, and are trusted. */

	PP_RULE_SP,	 /* CFA = sp + cfa_offset */
	PP_RULE_FP,	 /* CFA = fp + cfa_offset */
	PP_RULE_ROOT,	 /* there is no caller, as in _start: the return address is undefined */
	PP_RULE_CFI_ROW, /* too complex to cache, as a signal frame is: evaluate the table's row */
	PP_RULE_GO,	 /* a function of Go's runtime that changes stacks, or was not called */
	PP_RULE_DAMAGED, /* the table cannot be read */

	/* These come from reading the code. A step counts only if pc' can be a return address. */

	/*
	 * What a fiber's first function returns to, as glibc's __start_context is for makecontext.
	 * It is a root, and pc is its first instruction rather than the end of a call.
	 */
	PP_RULE_CONTEXT_START,
	/*
	 * Just after the clone system call, where both threads are at the same instruction. A root
	 * in the new thread, whose result register is 0; as PP_RULE_CODE_SP in the old.
	 */
	PP_RULE_CLONE,
	PP_RULE_CODE_SP, /* CFA = sp + cfa_offset */
	PP_RULE_CODE_FP, /* CFA = fp + cfa_offset */

	/* These are tentative: no path to a return was found. */

	/*
	 * CFA = sp + cfa_offset, if the indirect jump that the code leads to is a tail call and not
	 * a `switch`. So pc' has to follow a call instruction, even in registered JIT code.
	 */
	PP_RULE_TAIL_CALL,
	/*
	 * CFA = sp + cfa_offset, by which the frame record is at some address R. The rule holds if
	 * fp == R (the prologue is done) or *R == fp (fp is saved, but not yet or no longer set).
	 * Otherwise it is taken as PP_RULE_UNKNOWN.
	 */
	PP_RULE_FRAME_RECORD,
	/*
	 * CoreCLR's on-stack replacement: optimized code that took over a running method, and sits
	 * on top of that method's frame. Step by the frame record, then by the old frame's rule.
	 */
	PP_RULE_OSR,
	PP_RULE_UNKNOWN,    /* nothing is known: try the frame record at fp */
	PP_RULE_FP_INVALID, /* fp is known not to point at this frame's record: stop */
};

static inline bool pp_rule_kind_is_tentative(enum pp_rule_kind kind)
{
	return kind >= PP_RULE_TAIL_CALL;
}

#endif
