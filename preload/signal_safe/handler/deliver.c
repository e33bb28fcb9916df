#include "preload/signal_safe/handler/deliver.h"

#include <errno.h>

#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/restart.h"
#include "preload/signal_safe/pure/mask.h"

/*
 * Send it again with the siginfo that it came with. The kernel accepts an si_code of its own, or
 * SI_TKILL, only from a thread that names its own id.
 */
static void send_again(int number, siginfo_t *info, bool is_for_thread)
{
	long pid = pp_sys(getpid), tid = pp_sys(gettid);
	long result = !info	      ? -EINVAL
		      : is_for_thread ? pp_sys(rt_tgsigqueueinfo, pid, tid, number, info)
				      : pp_sys(rt_sigqueueinfo, tid, number, info);

	if (result != 0)
		pp_sys(tgkill, pid, tid, number);
}

void pp_deliver_later(int number, siginfo_t *info, ucontext_t *context)
{
	PP_SIGNAL_BITS(&context->uc_sigmask) |= pp_signal_bit(number);
	send_again(number, info, info->si_code == SI_TKILL);
}

/*
 * The process ends as soon as the handler returns, with the registers and the siginfo that it would
 * have had. A page fault is left to recur, so that the kernel logs it as usual. It does that to a
 * blocked one too, which serves where a seccomp filter forbids rt_sigaction.
 */
static void take_fatal_default(int number, siginfo_t *info, ucontext_t *context)
{
	bool is_reset = pp_sys(rt_sigaction, number, &(struct pp_kernel_action){ 0 }, NULL, 8) == 0;

	if (!context) {
		send_again(number, NULL, true);
		return;
	}
	if (!is_reset)
		PP_SIGNAL_BITS(&context->uc_sigmask) |= pp_signal_bit(number);
	if (!pp_is_fault_signal(number) || info->si_code <= 0 ||
	    !pp_context_is_page_fault(context, info->si_addr))
		send_again(number, info, true);
}

/* Where the kernel would have put the frame that it has put at the top of our alternate stack. */
static long distance_to_move(struct pp_thread *thread, const ucontext_t *context, unsigned flags)
{
	enum { FRAME_ALIGNMENT = 64 };
	const stack_t *hosts = &thread->host.altstack;
	uintptr_t top = pp_context_sp(context) - PP_RED_ZONE_SIZE;
	bool switches = (flags & SA_ONSTACK) && hosts->ss_size > 0 && !pp_is_on_stack(hosts, top);

	if (switches)
		top = (uintptr_t)hosts->ss_sp + hosts->ss_size;
	long distance = (long)((top & -(uintptr_t)FRAME_ALIGNMENT) - (uintptr_t)thread);

	/*
	 * The kernel would have killed the process for an alternate stack that the frame overflows.
	 */
	return switches && !pp_is_on_stack(hosts, pp_context_frame(context) + distance) ? 0
											: distance;
}

/* Our alternate stack is then free for samples, whatever the host's handler does with its own. */
static long move_frame(struct pp_thread *thread, ucontext_t *context, unsigned flags)
{
	const stack_t ours = pp_thread_altstack(thread);

	if (pp_host_has_go || pp_thread_of_altstack(&context->uc_stack) != thread)
		return 0;
	context->uc_stack = thread->host.altstack;
	context->uc_stack.ss_flags |= PP_SS_NOT_INSTALLED;
	if (!pp_is_on_stack(&ours, (uintptr_t)context) ||
	    pp_is_on_stack(&ours, pp_context_sp(context)))
		return 0;
	long distance = distance_to_move(thread, context, flags);
	bool has_keys = pp_context_has_keys(context);
	uint32_t rights = pp_arch_swap_keys(has_keys, PP_ALL_KEYS_OPEN);

	if (distance != 0)
		pp_context_move(context, (uintptr_t)thread, distance);
	pp_arch_swap_keys(has_keys, rights);
	return distance;
}

/* The mask at the moment of delivery. A call such as ppoll leaves another in the context. */
static uint64_t interrupted_mask(struct pp_thread *thread, const ucontext_t *context)
{
	if (!thread || !thread->host.is_waiting ||
	    !pp_context_has_returned(context, -EINTR, pp_is_readable))
		return PP_SIGNAL_BITS(&context->uc_sigmask);
	thread->host.is_waiting = false;
	return thread->host.wait_mask;
}

/* The real mask for a handler that adds `added`. It is sampled even if it blocks our signal. */
static uint64_t enter_mask(struct pp_thread *thread, int number, uint64_t before, uint64_t added)
{
	uint64_t ours = pp_signal_bit(pp_signal);

	if (!thread || !(added & ours) || number == pp_signal || pp_host_has_go)
		return before | added;
	thread->host.mask = pp_mask_in_handler(thread->host.mask, before, added & ~ours);
	return before | (added & ~ours);
}

void pp_deliver(struct pp_thread *thread, const struct pp_host_action *action, int number,
		siginfo_t *info, ucontext_t *context, struct pp_delivery *delivery)
{
	unsigned flags = action->flags;
	sighandler_t handler = action == &pp_host_action && (flags & SA_RESETHAND)
				       ? atomic_exchange(&pp_host_action.handler, SIG_DFL)
				       : action->handler;

	if (handler == SIG_DFL && number != SIGURG)
		take_fatal_default(number, info, context);
	if (!pp_is_function(handler))
		return;
	delivery->handler = handler;
	/* The handler may leave that call by a jump. */
	if (thread)
		thread->noted_call.frame_avma = 0;
	if (!context)
		return;
	delivery->mask =
		enter_mask(thread, number, interrupted_mask(thread, context),
			   action->mask | (flags & SA_NODEFER ? 0 : pp_signal_bit(number)));
	delivery->sets_mask &= pp_sys_may(rt_sigprocmask, SIG_SETMASK, &delivery->mask, 0, 8);
	/* This EINTR is the host's. A sample that comes as its handler returns must not undo it. */
	if (pp_context_has_returned(context, -EINTR, pp_is_readable))
		pp_restart_keep_interrupted(thread, context);
	if (thread && !delivery->was_called)
		delivery->distance = move_frame(thread, context, flags);
}
