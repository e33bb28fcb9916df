/*
 * The system call that a signal met, on arm64. Its number stays in x8, and all its arguments but
 * the first stay too. The result has overwritten that one, and the kernel keeps no copy.
 */
#include <errno.h>
#include <sys/syscall.h>

#include "preload/signal_safe/arch/aarch64/first_argument.h"
#include "preload/signal_safe/arch/arch.h"

bool pp_context_returned_call(const ucontext_t *context, pp_address_test *is_readable,
			      struct pp_context_call *call_ret)
{
	const unsigned long long *regs = context->uc_mcontext.regs;

	call_ret->number = (int)regs[8];
	for (unsigned i = 0; i < PP_COUNT_OF(call_ret->arguments); i++)
		call_ret->arguments[i] = (long)regs[i];
	return pp_first_argument(&context->uc_mcontext, is_readable, &call_ret->arguments[0]);
}

void pp_context_next_call(const ucontext_t *context, struct pp_context_call *call_ret)
{
	call_ret->number = pp_context_restarted_call(context);
	for (unsigned i = 0; i < PP_COUNT_OF(call_ret->arguments); i++)
		call_ret->arguments[i] = (long)context->uc_mcontext.regs[i];
}

bool pp_context_may_have_called(const ucontext_t *context, uint32_t number,
				pp_address_test *is_readable __attribute__((unused)))
{
	return (uint32_t)context->uc_mcontext.regs[8] == number;
}

bool pp_context_has_unblocked(const ucontext_t *context, pp_address_test *is_readable)
{
	return pp_context_may_have_called(context, SYS_rt_sigprocmask, is_readable) &&
	       pp_context_has_returned(context, 0, is_readable);
}

void pp_context_repeat_call(ucontext_t *context, const struct pp_context_call *call)
{
	context->uc_mcontext.regs[0] = call->arguments[0];
	context->uc_mcontext.pc -= PP_SYSCALL_INSTRUCTION_SIZE;
}

void pp_context_set_result(ucontext_t *context, long result)
{
	context->uc_mcontext.regs[0] = result;
}

/* A system call must preserve every other register, and the flags. */
bool pp_context_forget_call(ucontext_t *context __attribute__((unused)))
{
	return false;
}

void pp_context_interrupt_call(ucontext_t *context)
{
	pp_context_set_result(context, -EINTR);
	context->uc_mcontext.pc += PP_SYSCALL_INSTRUCTION_SIZE;
}
