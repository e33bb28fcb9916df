#include "preload/host/signals/altstack.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>

#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/signals/actions.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/process.h"

#define SS_AUTODISARM (1U << 31)

_Noreturn void __longjmp_chk(sigjmp_buf target, int value);

PP_INTERPOSE(sigaltstack);
PP_INTERPOSE(__longjmp_chk);

/*
 * One with SS_AUTODISARM is really installed, since only the kernel sees the return from a handler
 * that arms it again. So is any beside Go, where no frame is moved.
 */
static bool is_only_remembered(const stack_t *stack)
{
	return (stack->ss_flags & SS_DISABLE) ||
	       !((stack->ss_flags & SS_AUTODISARM) || pp_host_has_go);
}

void pp_altstack_install(struct pp_thread *thread)
{
	stack_t ours = pp_thread_altstack(thread), old;

	if (pp_sys(sigaltstack, &ours, &old) != 0)
		return;
	const struct pp_thread *adopted = pp_thread_of_altstack(&old);

	thread->host.altstack = adopted ? adopted->host.altstack : old;
	if (!adopted && !is_only_remembered(&old))
		pp_sys(sigaltstack, &old, NULL);
}

bool pp_altstack_remove(const struct pp_thread *thread)
{
	return pp_sys(sigaltstack, &thread->host.altstack, NULL) == 0;
}

/* The kernel's own checks, in its order. */
static int refusal(const stack_t *wanted, const stack_t *old)
{
	unsigned mode = wanted->ss_flags & ~SS_AUTODISARM;

	if (old->ss_flags & SS_ONSTACK)
		return EPERM;
	if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
		return EINVAL;
	return mode != SS_DISABLE && wanted->ss_size < PP_LEAST_ALTSTACK_SIZE ? ENOMEM : 0;
}

static bool runs_on_hosts_stack(const struct pp_thread *thread)
{
	return pp_is_on_stack(&thread->host.altstack, (uintptr_t)__builtin_frame_address(0));
}

/* `real` is the one that is installed. */
static int set_stack(struct pp_thread *thread, stack_t wanted, const stack_t *real)
{
	stack_t ours = pp_thread_altstack(thread);

	if (!(is_only_remembered(&wanted) && real->ss_sp == ours.ss_sp) &&
	    PP_REAL(sigaltstack)(is_only_remembered(&wanted) ? &ours : &wanted, NULL) != 0)
		return -1;
	/* A signal may come between any two of these stores, and goes by the size. */
	thread->host.altstack.ss_size = 0;
	atomic_signal_fence(memory_order_seq_cst);
	thread->host.altstack.ss_flags = wanted.ss_flags & ~SS_ONSTACK;
	thread->host.altstack.ss_sp = wanted.ss_flags & SS_DISABLE ? NULL : wanted.ss_sp;
	atomic_signal_fence(memory_order_seq_cst);
	thread->host.altstack.ss_size = wanted.ss_flags & SS_DISABLE ? 0 : wanted.ss_size;
	return 0;
}

PP_EXPORT int sigaltstack(const stack_t *stack, stack_t *old_ret)
{
	stack_t real;

	if (!pp_actions_are_emulated() || pp_is_vfork_child() ||
	    PP_REAL(sigaltstack)(NULL, &real) != 0)
		return PP_REAL(sigaltstack)(stack, old_ret);
	struct pp_thread *owner = pp_thread_of_altstack(&real), *thread = owner ?: pp_self;

	if (!thread)
		return PP_REAL(sigaltstack)(stack, old_ret);
	stack_t old = owner ? owner->host.altstack : real;

	if (owner && runs_on_hosts_stack(owner))
		old.ss_flags |= SS_ONSTACK;
	if (stack) {
		stack_t wanted = { .ss_sp = stack->ss_sp,
				   .ss_flags = stack->ss_flags & ~PP_SS_NOT_INSTALLED,
				   .ss_size = stack->ss_size };
		int error = refusal(&wanted, &old);

		if (error != 0)
			errno = error;
		if (error != 0 || set_stack(thread, wanted, &real) != 0)
			return -1;
	}
	if (old_ret)
		*old_ret = old;
	return 0;
}

/*
 * The longjmp of _FORTIFY_SOURCE aborts a jump to a lower address, unless the kernel says that it
 * starts on the alternate stack.
 */
PP_EXPORT void __longjmp_chk(sigjmp_buf target, int value)
{
	if (pp_self && runs_on_hosts_stack(pp_self))
		siglongjmp(target, value);
	PP_REAL(__longjmp_chk)(target, value);
	__builtin_unreachable();
}
