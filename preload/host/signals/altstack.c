#include "preload/host/signals/altstack.h"

#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/handler/altstack_entry.h"
#include "preload/signal_safe/state/process.h"

enum { KERNEL_MIN_SIZE = 2048 }; /* MINSIGSTKSZ, as the kernel has it */

#define SS_AUTODISARM (1U << 31)

PP_INTERPOSE(sigaltstack);

/*
 * With SS_AUTODISARM a handler may switch away and leave its frames, so each stack must be its own.
 */
static bool is_replaced(const stack_t *stack)
{
	return (stack->ss_flags & SS_DISABLE) || (stack->ss_size <= PP_LARGEST_REPLACED_ALTSTACK &&
						  !(stack->ss_flags & SS_AUTODISARM));
}

void pp_altstack_install(struct pp_thread *thread)
{
	stack_t ours = pp_thread_altstack(thread), old;

	if (pp_sys(sigaltstack, &ours, &old) != 0 || old.ss_sp == ours.ss_sp)
		return;
	thread->host_altstack = old;
	if (!is_replaced(&old))
		pp_sys(sigaltstack, &old, NULL);
}

bool pp_altstack_remove(void)
{
	return pp_sys(sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0;
}

bool pp_altstack_use_hosts(void)
{
	const stack_t *host = pp_self ? &pp_self->host_altstack : NULL;

	return host && !(host->ss_flags & SS_DISABLE) && is_replaced(host) &&
	       pp_sys(sigaltstack, host, NULL) == 0;
}

void pp_altstack_use_ours(void)
{
	stack_t ours = pp_thread_altstack(pp_self);

	pp_sys(sigaltstack, &ours, NULL);
}

/* The kernel's own checks, in its order. */
static int refusal(const stack_t *wanted, const stack_t *old)
{
	unsigned mode = wanted->ss_flags & ~SS_AUTODISARM;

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

	if (!thread || pp_is_vfork_child() || PP_REAL(sigaltstack)(NULL, &real) != 0)
		return PP_REAL(sigaltstack)(stack, old_ret);
	stack_t ours = pp_thread_altstack(thread),
		old = real.ss_sp == ours.ss_sp ? thread->host_altstack : real;

	if (!(old.ss_flags & SS_DISABLE))
		old.ss_flags |= real.ss_flags & SS_ONSTACK;
	if (stack) {
		int error = refusal(stack, &old);
		bool replaces = is_replaced(stack);

		if (error != 0) {
			errno = error;
			return -1;
		}
		if (!(replaces && real.ss_sp == ours.ss_sp) &&
		    PP_REAL(sigaltstack)(replaces ? &ours : stack, NULL) != 0)
			return -1;
		thread->host_altstack = stack->ss_flags & SS_DISABLE ? (stack_t){ 0 } : *stack;
		thread->host_altstack.ss_flags = stack->ss_flags & ~SS_ONSTACK;
	}
	if (old_ret)
		*old_ret = old;
	return 0;
}
