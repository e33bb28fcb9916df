/* The part of signal sharing that runs in the handler or on the sampler. */
#include "preload/host/signals/signals.h"
#include "preload/signal_safe/handler/handler.h"
#include "preload/signal_safe/state/host_signals.h"
#include "unwind/hot.h"

_Atomic int pp_signal = SIGURG;
PP_HOT_DATA _Atomic bool pp_host_shares_signal;
struct pp_host_actions pp_host_actions;

__thread struct pp_host_mask pp_host_mask;

bool pp_masks_host_blocks(uint64_t real_mask)
{
	return pp_host_mask.blocks_ours && (pp_host_mask.others & ~real_mask) == 0;
}

static struct pp_kernel_action real_action(int number)
{
	struct pp_kernel_action action = { .handler = pp_handler };

	pp_sys(SYS_rt_sigaction, number, NULL, &action, 8);
	return action;
}

bool pp_handler_was_removed(void)
{
	return !pp_is_function(real_action(pp_signal).handler);
}

/* Send it again as it came. A thread may pose as the kernel only toward its own id. */
static void send_again(int number, siginfo_t *info)
{
	long tid = pp_sys(SYS_gettid);

	if (info->si_code == SI_TKILL)
		pp_sys(SYS_rt_tgsigqueueinfo, pp_sys(SYS_getpid), tid, number, info);
	else
		pp_sys(SYS_rt_sigqueueinfo, tid, number, info);
}

/* The signal has to stay pending, so this thread takes no samples until it is unblocked. */
static void hold_for_host(int number, siginfo_t *info, ucontext_t *context)
{
	PP_SIGNAL_BITS(&context->uc_sigmask) |= pp_signal_bit(number);
	if (pp_self) {
		pp_self->is_signal_blocked = pp_self->was_signal_blocked = true;
		pp_timer_stop(pp_self);
	}
	send_again(number, info);
}

void pp_signals_forward(int number, siginfo_t *info, ucontext_t *context)
{
	struct sigaction *current = pp_host_action();
	void (*handler)(int, siginfo_t *, void *) = current->sa_sigaction;
	uint64_t mask = PP_SIGNAL_BITS(&context->uc_sigmask), bit = pp_signal_bit(number);
	unsigned flags = current->sa_flags;

	/* If it is in the saved mask, a call such as ppoll has let it in. */
	if (!pp_is_sampling_signal(info) && !(mask & bit) && pp_masks_host_blocks(mask)) {
		hold_for_host(number, info, context);
	} else if (pp_is_function(handler)) {
		if (flags & SA_RESETHAND)
			current->sa_handler = SIG_DFL;
		pp_set_signal_mask(mask | PP_SIGNAL_BITS(&current->sa_mask) |
				   (flags & SA_NODEFER ? 0 : bit));
		handler(number, info, context);
	} else if (!handler && number != SIGURG && !pp_is_sampling_signal(info)) {
		pp_sys(SYS_rt_sigaction, number, &(struct pp_kernel_action){ 0 }, NULL, 8);
		send_again(number, info);
	}
}

/* The calls that a handler without SA_RESTART interrupts, and one with it restarts. */
static bool can_be_interrupted(long call)
{
	static const uint16_t calls[] = { SYS_read,	SYS_write,    SYS_readv,   SYS_writev,
					  SYS_open,	SYS_openat,   SYS_ioctl,   SYS_fcntl,
					  SYS_flock,	SYS_wait4,    SYS_waitid,  SYS_accept,
					  SYS_accept4,	SYS_connect,  SYS_sendto,  SYS_sendmsg,
					  SYS_recvfrom, SYS_recvmsg,  SYS_futex,   SYS_sendfile,
					  SYS_splice,	SYS_recvmmsg, SYS_sendmmsg };

	for (size_t i = 0; i < PP_COUNT_OF(calls); i++) {
		if (calls[i] == call)
			return true;
	}
	return false;
}

/*
 * A tick that lands just before a call blocks has its signal sent when the call is woken. The
 * kernel then goes by the flags of the first handler, which is ours.
 */
void pp_signals_keep_interruption(ucontext_t *context)
{
	uint64_t pending = 0;

	if (!can_be_interrupted(pp_context_restarted_call(context)))
		return;
	pp_sys(SYS_rt_sigpending, &pending, 8);
	pending &= ~PP_SIGNAL_BITS(&context->uc_sigmask) & ~pp_signal_bit(pp_signal);
	for (; pending; pending &= pending - 1) {
		struct pp_kernel_action action = real_action(__builtin_ctzll(pending) + 1);

		if (!pp_is_function(action.handler))
			continue;
		if (!(action.flags & SA_RESTART))
			pp_context_interrupt_call(context);
		return;
	}
}

/*
 * ppoll and its like let signals in, and block them again after the first handler. If ours came
 * first, it either woke the wait itself or has shut out the signal that did.
 */
void pp_signals_keep_waiting(ucontext_t *context)
{
	const uint64_t *wait_mask = pp_context_wait_mask(context);
	uint64_t pending = 0;

	pp_sys(SYS_rt_sigpending, &pending, 8);
	/* io_uring_enter lets the kernel fire a tick's timers before it waits.
	 */
	if (!wait_mask &&
	    !(pending & ~PP_SIGNAL_BITS(&context->uc_sigmask) & ~pp_signal_bit(pp_signal)))
		pp_context_repeat_ring_wait(context);
	if (wait_mask && (pending | pp_signal_bit(pp_signal)) & ~*wait_mask &
				 PP_SIGNAL_BITS(&context->uc_sigmask))
		pp_context_repeat_wait(context);
}
