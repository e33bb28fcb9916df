#include "preload/signal_safe/handler/forward.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/timer.h"

/*
 * Send it again with the siginfo that it came with. The kernel accepts an si_code of its own, or
 * SI_TKILL, only from a thread that names its own id.
 */
static void send_again(int number, siginfo_t *info)
{
	long tid = pp_sys(gettid);

	if (info->si_code == SI_TKILL)
		pp_sys(rt_tgsigqueueinfo, pp_sys(getpid), tid, number, info);
	else
		pp_sys(rt_sigqueueinfo, tid, number, info);
}

/* The signal has to stay pending, so this thread takes no samples until it is unblocked. */
static void leave_pending(int number, siginfo_t *info, ucontext_t *context)
{
	PP_SIGNAL_BITS(&context->uc_sigmask) |= pp_signal_bit(number);
	if (pp_self) {
		pp_self->is_signal_blocked = pp_self->was_signal_blocked = true;
		pp_timer_stop(pp_self);
	}
	send_again(number, info);
}

void pp_forward_signal(int number, siginfo_t *info, ucontext_t *context)
{
	struct sigaction *current = pp_host_action();
	void (*handler)(int, siginfo_t *, void *) = current->sa_sigaction;
	uint64_t mask = PP_SIGNAL_BITS(&context->uc_sigmask), bit = pp_signal_bit(number);
	unsigned flags = current->sa_flags;

	/* If it is in the saved mask, a call such as ppoll has let it in. */
	if (!pp_is_sampling_signal(info) && !(mask & bit) &&
	    pp_mask_blocks_ours(pp_host_mask, mask)) {
		leave_pending(number, info, context);
	} else if (pp_is_function(handler)) {
		if (flags & SA_RESETHAND)
			current->sa_handler = SIG_DFL;
		pp_set_signal_mask(mask | PP_SIGNAL_BITS(&current->sa_mask) |
				   (flags & SA_NODEFER ? 0 : bit));
		handler(number, info, context);
	} else if (!handler && number != SIGURG && !pp_is_sampling_signal(info)) {
		/* The default action of SIGPROF ends the process. */
		pp_sys(rt_sigaction, number, &(struct pp_kernel_action){ 0 }, NULL, 8);
		send_again(number, info);
	}
}
