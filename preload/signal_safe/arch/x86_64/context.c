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

static void read_arguments(const ucontext_t *context, struct pp_context_call *call)
{
	static const uint8_t registers[] = { REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9 };

	for (unsigned i = 0; i < PP_COUNT_OF(registers); i++)
		call->arguments[i] = context->uc_mcontext.gregs[registers[i]];
}

/* The `size` bytes before pc. */
static bool has_code(const ucontext_t *context, size_t size, pp_address_test *is_readable)
{
	return is_readable(pp_context_pc(context) - size) &&
	       is_readable(pp_context_pc(context) - 1);
}

/* The number is known if it is loaded in libc's way. */
bool pp_context_returned_call(const ucontext_t *context, pp_address_test *is_readable,
			      struct pp_context_call *call_ret)
{
	const struct call_site *site = (const struct call_site *)pp_context_pc(context) - 1;
	bool is_known = has_code(context, sizeof(*site), is_readable) && site->move == MOV_TO_EAX &&
			site->call == SYSCALL_OPCODE;

	call_ret->number = is_known ? (long)site->number : -1;
	read_arguments(context, call_ret);
	return true;
}

void pp_context_next_call(const ucontext_t *context, struct pp_context_call *call_ret)
{
	call_ret->number = pp_context_restarted_call(context);
	read_arguments(context, call_ret);
}

bool pp_context_may_have_called(const ucontext_t *context, uint32_t number,
				pp_address_test *is_readable)
{
	enum { SEARCH_BYTES = 26 };
	const struct call_site load = { .move = MOV_TO_EAX, .number = number };
	uint64_t pc = pp_context_pc(context);

	if (!has_code(context, SEARCH_BYTES, is_readable))
		return false;
	for (uint64_t avma = pc - SEARCH_BYTES; avma + sizeof(load) <= pc; avma++) {
		if (memcmp((const void *)avma, &load, offsetof(struct call_site, call)) == 0)
			return true;
	}
	return false;
}

/* rt_sigprocmask(SIG_UNBLOCK or SIG_SETMASK, ..., 8) has returned 0. */
bool pp_context_has_unblocked(const ucontext_t *context, pp_address_test *is_readable)
{
	const greg_t *regs = context->uc_mcontext.gregs;

	return pp_context_has_returned(context, 0, is_readable) &&
	       (regs[REG_RDI] == SIG_UNBLOCK || regs[REG_RDI] == SIG_SETMASK) &&
	       regs[REG_R10] == sizeof(uint64_t);
}

void pp_context_repeat_call(ucontext_t *context, const struct pp_context_call *call)
{
	context->uc_mcontext.gregs[REG_RAX] = call->number;
	context->uc_mcontext.gregs[REG_RIP] -= PP_SYSCALL_INSTRUCTION_SIZE;
}

void pp_context_set_result(ucontext_t *context, long result)
{
	context->uc_mcontext.gregs[REG_RAX] = result;
}

/* A system call may leave anything in rcx. */
bool pp_context_forget_call(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_RCX] = 0;
	return true;
}

bool pp_context_is_page_fault(const ucontext_t *context, const void *address)
{
	enum { PAGE_FAULT_TRAP = 14 };
	const greg_t *regs = context->uc_mcontext.gregs;

	return regs[REG_TRAPNO] == PAGE_FAULT_TRAP && regs[REG_CR2] == (greg_t)address;
}

void pp_context_interrupt_call(ucontext_t *context)
{
	pp_context_set_result(context, -EINTR);
	context->uc_mcontext.gregs[REG_RIP] += PP_SYSCALL_INSTRUCTION_SIZE;
}
