/* The system call that a signal met, in the registers and the code of x86-64. */
#include <errno.h>
#include <string.h>

#include "preload/signal_safe/arch/arch.h"

enum { MOV_TO_EAX = 0xb8, SYSCALL_OPCODE = 0x050f };

/* mov $number, %eax; syscall */
struct __attribute__((packed)) call_site {
	uint8_t move;
	uint32_t number;
	uint16_t call;
};

_Static_assert(sizeof(struct call_site) == PP_CALL_SITE_SIZE, "as arch.h promises");

uint64_t pp_context_argument(const ucontext_t *context, unsigned index)
{
	static const uint8_t registers[] = { REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9 };

	return context->uc_mcontext.gregs[registers[index]];
}

long pp_context_call_number(const ucontext_t *context)
{
	const struct call_site *site = (const struct call_site *)pp_context_pc(context) - 1;

	return site->move == MOV_TO_EAX && site->call == SYSCALL_OPCODE ? (long)site->number : -1;
}

bool pp_context_may_have_called(const ucontext_t *context, uint32_t number)
{
	const struct call_site load = { .move = MOV_TO_EAX, .number = number };
	uint64_t pc = pp_context_pc(context);

	for (uint64_t avma = pc - PP_CALL_SEARCH_SIZE; avma + sizeof(load) <= pc; avma++) {
		if (memcmp((const void *)avma, &load, offsetof(struct call_site, call)) == 0)
			return true;
	}
	return false;
}

void pp_context_repeat_call(ucontext_t *context, long number)
{
	context->uc_mcontext.gregs[REG_RAX] = number;
	context->uc_mcontext.gregs[REG_RIP] -= PP_SYSCALL_INSTRUCTION_SIZE;
}

/* A system call may leave anything in rcx. */
void pp_context_forget_call(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_RCX] = 0;
}

bool pp_context_is_page_fault(const ucontext_t *context, const void *address)
{
	enum { PAGE_FAULT_TRAP = 14 };
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_TRAPNO] == PAGE_FAULT_TRAP && regs[REG_CR2] == (greg_t)address;
}

void pp_context_interrupt_call(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_RAX] = -EINTR;
	context->uc_mcontext.gregs[REG_RIP] += PP_SYSCALL_INSTRUCTION_SIZE;
}
