/*
 * The trap flag raises SIGTRAP after each instruction. Calls and returns are told by watching sp.
 */
#include "tests/unit/support/stepper.h"

#include <glib.h>
#include <signal.h>
#include <string.h>

enum { TRAP_FLAG = 0x100 };

static struct {
	pp_step_fn *at_each;
	uint64_t function, last_pc, last_sp;
	bool has_entered;
	struct pp_true_stack calls;
	uint64_t slot[G_N_ELEMENTS((struct pp_true_stack){ 0 }.return_avma)];
} run;

__attribute__((no_sanitize("address"))) static void track_calls(uint64_t pc, uint64_t sp)
{
	struct pp_true_stack *calls = &run.calls;
	uint64_t top = *(uint64_t *)sp;

	while (calls->depth > 0 && run.slot[calls->depth - 1] < sp)
		calls->depth--;
	if (sp == run.last_sp - 8 && top - run.last_pc - 1 < 15 && top != pc &&
	    (calls->depth > 0 || pc == run.function) && calls->depth < G_N_ELEMENTS(run.slot)) {
		run.slot[calls->depth] = sp;
		calls->return_avma[calls->depth++] = top;
	}
	run.last_pc = pc;
	run.last_sp = sp;
}

static void on_step(int number, siginfo_t *info, void *context)
{
	struct pp_regs regs;

	(void)number, (void)info;
	pp_regs_from_context(&regs, context);
	track_calls(regs.value[PP_REG_PC], regs.value[PP_REG_SP]);
	run.has_entered |= run.calls.depth > 0;
	if (run.calls.depth > 0)
		run.at_each(&regs, &run.calls);
	else if (run.has_entered)
		((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void start_stepping(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

void pp_step_through(void (*function)(void), pp_step_fn *at_each)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	memset(&run, 0, sizeof(run));
	run.at_each = at_each;
	run.function = (uint64_t)function;
	sigaction(SIGTRAP, &action, NULL);
	action.sa_sigaction = start_stepping;
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR2);
	function();
	__asm__ volatile("" ::: "memory"); /* no tail call */
}
