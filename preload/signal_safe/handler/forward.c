#include "preload/signal_safe/handler/forward.h"

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/deliver.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/timer.h"

/*
 * A thread has one instance pending at most, so a sample that has come up since the handler began
 * would take the place of the host's. If it is another of the host's, that is held too.
 */
static void drop_pending_sample(const struct pp_thread *thread, int number, ucontext_t *context)
{
	const uint64_t ours = pp_signal_bit(number);
	siginfo_t pending;

	if (pp_sys(rt_sigtimedwait, &ours, &pending, &(struct timespec){ 0 }, 8) == number &&
	    !pp_is_sampling_signal(thread, &pending))
		pp_deliver_later(number, &pending, context);
}

void pp_forward_signal(struct pp_thread *thread, siginfo_t *info, ucontext_t *context,
		       struct pp_delivery *delivery)
{
	uint64_t mask = PP_SIGNAL_BITS(&context->uc_sigmask);

	/*
	 * If it is in the saved mask, a call such as ppoll has let it in. Go blocks it only while
	 * it makes a thread, and takes it there as it does the samples.
	 */
	if (!thread || pp_host_shares_signal || (mask & pp_signal_bit(info->si_signo)) ||
	    !pp_mask_blocks_ours(thread->host.mask, mask)) {
		pp_deliver(thread, &pp_host_action, info->si_signo, info, context, delivery);
		return;
	}
	/* The signal has to stay pending, so this thread takes no samples until it is unblocked. */
	thread->is_signal_blocked = thread->was_signal_blocked = true;
	thread->host.was_paid_early = false;
	pp_timer_stop(thread);
	drop_pending_sample(thread, info->si_signo, context);
	pp_deliver_later(info->si_signo, info, context);
}

bool pp_forward_take_owed(struct pp_thread *thread, siginfo_t *info)
{
	if (!atomic_exchange(&thread->host.is_owed, false))
		return false;
	thread->host.was_paid_early = true;
	*info = (siginfo_t){ .si_signo = info->si_signo, .si_code = SI_TKILL };
	info->si_pid = (pid_t)pp_process.pid;
	info->si_uid = pp_sys(getuid);
	return true;
}

bool pp_forward_is_duplicate(struct pp_thread *thread, const siginfo_t *info)
{
	if (info->si_code != SI_TKILL || info->si_pid != (pid_t)pp_process.pid ||
	    atomic_exchange(&thread->host.is_owed, false) || !thread->host.was_paid_early)
		return false;
	thread->host.was_paid_early = false;
	return true;
}
