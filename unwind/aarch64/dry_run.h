/*
 * A dry run: following a thread's next instructions on a copy of its registers, to see where they
 * will put the return address and the stack pointer. Unlike emulator.h it has real values, so it
 * can follow code that keeps those in other registers for a while. It knows moves, loads, stores
 * and simple sums; what any other instruction writes becomes unknown. Calls are taken to return and
 * to change nothing but lr and x0.
 *
 * Context: async-signal-safe. The target is only read, and its code may be garbage.
 */
#ifndef PP_UNWIND_AARCH64_DRY_RUN_H
#define PP_UNWIND_AARCH64_DRY_RUN_H

#include "unwind/aarch64/regs.h"
#include "unwind/memory/code_reader.h"
#include "unwind/model/dry_state.h"
#include "unwind/model/instruction.h"

struct pp_dry_run {
	struct pp_regs regs;	    /* the pc is that of the next instruction */
	struct pp_code_reader code; /* all of memory, unless the caller narrows it */
	struct pp_dry_state state;
};

void pp_dry_run_begin(struct pp_dry_run *run, struct pp_memory *memory, const struct pp_regs *regs);

/*
 * Go back to `regs`, to try another path. Conditions are not known, so a branch is passed the first
 * time that it is met, taken the next, and so on. That also leads out of any loop.
 */
void pp_dry_run_retry(struct pp_dry_run *run, const struct pp_regs *regs);

/*
 * Run one instruction. A return or an indirect jump is not followed and changes no register but the
 * pc, which then means nothing. False if the path cannot be followed, as at a trap.
 */
bool pp_dry_run_step(struct pp_dry_run *run, struct pp_instruction *instruction_ret);

/* A word of the stack, as the run has left it. False if that is unknown. */
bool pp_dry_run_load(const struct pp_dry_run *run, uint64_t avma, uint64_t *word_ret);

#endif
