/*
 * arm64 lets no process step itself, so a breakpoint is written wherever the next instruction may
 * lead. While one is in place the handler calls no library, whose code it may lie in.
 */
#include "tests/unit/support/stepper.h"

#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BREAKPOINT 0xd4200000

static struct {
	pp_step_fn *at_each;
	uint64_t page_bytes;
	struct pp_true_stack calls;
	bool is_first;
	unsigned planted_count;
	struct {
		uint32_t *place, word;
	} planted[4];
} run;

/* False if the page cannot be made writable. */
static bool write_code(uint32_t *place, uint32_t word)
{
	register uint64_t x0 __asm__("x0") = (uint64_t)place & -run.page_bytes;
	register uint64_t x1 __asm__("x1") = run.page_bytes;
	register uint64_t x2 __asm__("x2") = PROT_READ | PROT_WRITE | PROT_EXEC;
	register uint64_t x8 __asm__("x8") = SYS_mprotect;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
	if (x0 != 0)
		return false;
	*place = word;
	__asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" ::"r"(place) : "memory");
	return true;
}

static void plant(uint64_t avma)
{
	uint32_t *place = (uint32_t *)avma, word = *place;

	if (word == BREAKPOINT)
		return;
	if (!write_code(place, BREAKPOINT))
		__builtin_trap();
	run.planted[run.planted_count].place = place;
	run.planted[run.planted_count++].word = word;
}

static struct pp_instruction instruction_at(uint64_t pc)
{
	struct pp_instruction at;

	pp_instruction_decode(pp_cursor_over((void *)pc, sizeof(uint32_t)), pc, &at);
	return at;
}

/* A trap between an exclusive load and its store would make that fail for ever. */
static void pass_exclusive(uint64_t pc)
{
	struct pp_instruction at = instruction_at(pc);
	uint64_t way_out = 0;

	for (; (*(uint32_t *)pc & 0x3fc00000) != 0x08000000; at = instruction_at(pc += 4))
		way_out = at.effect == PP_DOES_BRANCH ? at.destination_avma : way_out;
	plant(pc + 4);
	if (way_out > pc)
		plant(way_out);
}

static void step(const struct pp_regs *regs)
{
	struct pp_true_stack *calls = &run.calls;
	uint64_t pc = regs->value[PP_REG_PC];
	struct pp_instruction at = instruction_at(pc);
	uint64_t target = at.destination == PP_DESTINATION_DIRECT ? at.destination_avma
			  : at.base < PP_REG_COUNT ? pp_code_address(regs->value[at.base])
						   : 0;

	if (at.effect == PP_DOES_CALL && calls->depth < G_N_ELEMENTS(calls->return_avma))
		calls->return_avma[calls->depth++] = pc + 4;
	if (at.effect == PP_DOES_RETURN && --calls->depth == 0)
		return;
	if ((*(uint32_t *)pc & 0x3fc00000) == 0x08400000)
		pass_exclusive(pc);
	else if (at.effect == PP_DOES_OTHER || at.effect > PP_DOES_RETURN)
		plant(pc + 4);
	else
		plant(target);
	if (at.effect == PP_DOES_BRANCH)
		plant(pc + 4);
}

static void on_breakpoint(int number, siginfo_t *info, void *context)
{
	struct pp_regs regs;

	(void)number, (void)info;
	while (run.planted_count > 0) {
		run.planted_count--;
		write_code(run.planted[run.planted_count].place,
			   run.planted[run.planted_count].word);
	}
	pp_regs_from_context(&regs, context);
	if (run.is_first)
		run.calls.return_avma[run.calls.depth++] = regs.value[PP_REG_LR];
	run.is_first = false;
	run.at_each(&regs, &run.calls);
	step(&regs);
}

void pp_step_through(void (*function)(void), pp_step_fn *at_each)
{
	struct sigaction action = { .sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO };

	run.at_each = at_each;
	run.page_bytes = sysconf(_SC_PAGESIZE);
	run.is_first = true;
	sigaction(SIGTRAP, &action, NULL);
	plant((uint64_t)function);
	function();
	__asm__ volatile("" ::: "memory"); /* no tail call */
}
