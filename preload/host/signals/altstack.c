/*
 * Alternate signal stacks. The handler needs one that has room for it under any handler of the
 * host's, so ours stands in for the host's, unless that is large itself.
 */
#include "preload/host/libc/interpose.h"
#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/signal_safe/arch/x86_64/context.h"

enum {
	HANDLER_ROOM = 32 << 10,
	LARGEST_STOOD_IN_FOR = PP_ALTSTACK_SIZE - 2 * HANDLER_ROOM,
	KERNEL_MIN_SIZE = 2048,
};

#define AUTODISARM (1U << 31)

PP_INTERPOSE(sigaltstack);

static stack_t our_stack(struct pp_thread *thread)
{
	return (stack_t){ pp_thread_altstack(thread), 0, PP_ALTSTACK_SIZE };
}

/* A handler may leave a disarming stack with its frames in place, so those cannot share one. */
static bool is_stood_in_for(const stack_t *stack)
{
	return (stack->ss_flags & SS_DISABLE) ||
	       (stack->ss_size <= LARGEST_STOOD_IN_FOR && !(stack->ss_flags & AUTODISARM));
}

void pp_altstack_install(struct pp_thread *thread)
{
	stack_t ours = our_stack(thread), old;

	if (pp_sys(SYS_sigaltstack, &ours, &old) != 0 || old.ss_sp == ours.ss_sp)
		return;
	thread->host_altstack = old;
	if (!is_stood_in_for(&old))
		pp_sys(SYS_sigaltstack, &old, NULL);
}

bool pp_altstack_remove(void)
{
	return pp_sys(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0;
}

bool pp_altstack_use_hosts(void)
{
	const stack_t *host = pp_self ? &pp_self->host_altstack : NULL;

	return host && !(host->ss_flags & SS_DISABLE) && is_stood_in_for(host) &&
	       pp_sys(SYS_sigaltstack, host, NULL) == 0;
}

void pp_altstack_use_ours(void)
{
	stack_t ours = our_stack(pp_self);

	pp_sys(SYS_sigaltstack, &ours, NULL);
}

_Atomic sighandler_t pp_altstack_handlers[NSIG];

/*
 * A handler may go to another stack and come back, as .NET's does. The kernel then takes the
 * alternate stack to be empty and puts our signal at its top, so the host's frames begin lower.
 */
void pp_altstack_enter(int number, siginfo_t *info, void *context)
{
	void *handler = pp_altstack_handlers[number];
	/* Another handler may be passing the signal on, and then the frame is not ours to move. */
	stack_t stack = context == __builtin_dwarf_cfa() ? ((ucontext_t *)context)->uc_stack
							 : (stack_t){ 0 };
	uintptr_t top = (uintptr_t)stack.ss_sp + stack.ss_size;

	if (stack.ss_size > LARGEST_STOOD_IN_FOR && top - (uintptr_t)context < HANDLER_ROOM &&
	    top - pp_context_sp(context) >= stack.ss_size)
		pp_context_move_and_run(number, info, context, handler, top, HANDLER_ROOM);
	((void (*)(int, siginfo_t *, void *))handler)(number, info, context);
}

/* The kernel's own checks, in its order. */
static int refusal(const stack_t *wanted, const stack_t *old)
{
	unsigned mode = wanted->ss_flags & ~AUTODISARM;

	if (old->ss_flags & SS_ONSTACK)
		return EPERM;
	if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
		return EINVAL;
	return mode != SS_DISABLE && wanted->ss_size < KERNEL_MIN_SIZE ? ENOMEM : 0;
}

PP_EXPORT int sigaltstack(const stack_t *stack, stack_t *old_ret)
{
	struct pp_thread *thread = pp_self;
	stack_t real;

	if (!thread || (pp_is_active() && !pp_is_own_process()) ||
	    PP_REAL(sigaltstack)(NULL, &real) != 0)
		return PP_REAL(sigaltstack)(stack, old_ret);
	stack_t ours = our_stack(thread),
		old = real.ss_sp == ours.ss_sp ? thread->host_altstack : real;

	if (!(old.ss_flags & SS_DISABLE))
		old.ss_flags |= real.ss_flags & SS_ONSTACK;
	if (stack) {
		int error = refusal(stack, &old);
		bool stands_in = is_stood_in_for(stack);

		if (error != 0) {
			errno = error;
			return -1;
		}
		if (!(stands_in && real.ss_sp == ours.ss_sp) &&
		    PP_REAL(sigaltstack)(stands_in ? &ours : stack, NULL) != 0)
			return -1;
		thread->host_altstack = stack->ss_flags & SS_DISABLE ? (stack_t){ 0 } : *stack;
		thread->host_altstack.ss_flags = stack->ss_flags & ~SS_ONSTACK;
	}
	if (old_ret)
		*old_ret = old;
	return 0;
}
