/* The interposed calls that take signals with no handler. Context: the program's threads. */
#include <sys/signalfd.h>

#include "preload/blocking/mailbox.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/signals/actions.h"
#include "preload/host/signals/masks.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/timer.h"

PP_INTERPOSE(sigtimedwait);
PP_INTERPOSE(sigwait);
PP_INTERPOSE(sigwaitinfo);
PP_INTERPOSE(signalfd);

/* A sample can be pending only on a thread that really blocks our signal. */
PP_EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info_ret, const struct timespec *timeout)
{
	siginfo_t info;
	int number;

	if (!(PP_SIGNAL_BITS(set) & pp_signal_bit(pp_signal)))
		return PP_REAL(sigtimedwait)(set, info_ret, timeout);
	do
		number = PP_REAL(sigtimedwait)(set, &info, timeout);
	while (number == pp_signal && pp_is_sampling_signal(pp_self, &info));
	if (number == pp_signal && pp_self)
		pp_self->host.is_owed = false;
	if (number > 0 && info_ret)
		*info_ret = info;
	return number;
}

PP_EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info_ret)
{
	return sigtimedwait(set, info_ret, NULL);
}

PP_EXPORT int sigwait(const sigset_t *set, int *number_ret)
{
	int number;

	if (!(PP_SIGNAL_BITS(set) & pp_signal_bit(pp_signal)))
		return PP_REAL(sigwait)(set, number_ret);
	do
		number = sigtimedwait(set, NULL, NULL);
	while (number < 0 && errno == EINTR);
	if (number < 0)
		return errno;
	*number_ret = number;
	return 0;
}

/*
 * A host that reads SIGURG from a descriptor, as PostgreSQL does, needs it really blocked, so we
 * move to SIGPROF. Only a lone thread can do that, since no thread can set another's mask.
 */
PP_EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
	uint64_t both = pp_signal_bit(SIGURG) | pp_signal_bit(SIGPROF);

	if (pp_signal == SIGURG && (PP_SIGNAL_BITS(set) & both) == pp_signal_bit(SIGURG) &&
	    pp_thread_is_alone() && pp_is_own_process()) {
		pp_sampler_call((struct pp_job){ pp_job_suspend_triggers, { true } });
		pp_masks_make_real();
		pp_actions_take_signal(SIGPROF);
		pp_masks_begin_emulation(false);
		pp_sampler_call((struct pp_job){ pp_job_suspend_triggers, { false } });
	}
	return PP_REAL(signalfd)(fd, set, flags);
}
