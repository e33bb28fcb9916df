/* The interposed calls that block signals or wait for them. */
#include <sys/signalfd.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/signals/signals.h"
#include "preload/host/start/run.h"
#include "preload/host/threads/lifetime.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/handler/handler.h"
#include "preload/signal_safe/state/host_signals.h"

PP_INTERPOSE(pthread_sigmask);
PP_INTERPOSE(sigsuspend);
PP_INTERPOSE(sigtimedwait);
PP_INTERPOSE(sigwait);
PP_INTERPOSE(signalfd);

/* SIGKILL, SIGSTOP and libc's own two are never blocked, whatever is asked. */
#define NEVER_BLOCKED (UINT64_C(3) << 31 | 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1))

void pp_masks_begin_emulation(bool is_blocked_too)
{
	uint64_t ours = pp_signal_bit(pp_signal), old = 0;

	/* An instance that is pending arrives at once, and must find itself blocked. */
	pp_host_mask = (struct pp_host_mask){ true, 0 };
	if (pp_self)
		pp_self->is_signal_blocked = false;
	pp_sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, &old, 8);
	pp_host_mask = (struct pp_host_mask){ is_blocked_too || (old & ours), old & ~ours };
}

static uint64_t real_mask(void)
{
	uint64_t mask = 0;

	pp_sys(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, 8);
	return mask;
}

bool pp_masks_make_real(void)
{
	uint64_t ours = pp_signal_bit(pp_signal);
	uint64_t mask = pp_host_mask.blocks_ours ? real_mask() : ours;

	if ((mask & ours) || !pp_masks_host_blocks(mask))
		return false;
	pp_set_signal_mask(mask | ours);
	return true;
}

bool pp_masks_for_new_thread(void)
{
	return pp_host_mask.blocks_ours && pp_masks_host_blocks(real_mask());
}

void pp_masks_resume_emulation(void)
{
	uint64_t ours = pp_signal_bit(pp_signal);

	pp_sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, 8);
}

PP_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old_ret)
{
	const struct pp_host_mask before = pp_host_mask;
	uint64_t ours = pp_signal_bit(pp_signal), bits = set ? PP_SIGNAL_BITS(set) : 0;
	bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
	bool settles = set && is_valid && (how == SIG_SETMASK || (bits & ours));
	bool blocks = settles && how != SIG_UNBLOCK && (bits & ours);
	sigset_t wanted = { { blocks ? bits & ~ours : bits } }, old;

	if (!pp_self)
		return PP_REAL(pthread_sigmask)(how, set, old_ret);
	/* A vfork child has a mask of its own, but shares what we remember with its parent. */
	bool is_guest =
		settles && blocks != before.blocks_ours && pp_is_active() && !pp_is_own_process();

	if (is_guest) {
		PP_SIGNAL_BITS(&wanted) = bits;
	} else if (settles) {
		pp_host_mask = (struct pp_host_mask){ blocks, 0 };
		if (pp_self->is_signal_blocked && how != SIG_BLOCK) {
			pp_self->is_signal_blocked = false;
			pp_wake_now();
		}
	}
	int result = PP_REAL(pthread_sigmask)(how, set ? &wanted : NULL, &old);

	if (result != 0)
		return result;
	uint64_t was = PP_SIGNAL_BITS(&old);
	uint64_t now = !set		    ? was
		       : how == SIG_BLOCK   ? was | bits
		       : how == SIG_UNBLOCK ? was & ~bits
					    : bits;
	bool did_block = before.blocks_ours && (before.others & ~was) == 0;

	if (!is_guest && (settles || did_block))
		pp_host_mask.others =
			now & ~ours & ~NEVER_BLOCKED & (did_block ? before.others : UINT64_MAX);
	else if (before.blocks_ours && !settles && pp_is_own_process())
		pp_host_mask.blocks_ours = false;
	if (old_ret)
		PP_SIGNAL_BITS(old_ret) = was | (did_block ? ours : 0);
	return 0;
}

PP_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old_ret)
{
	int result = pthread_sigmask(how, set, old_ret);

	if (result != 0)
		errno = result;
	return result == 0 ? 0 : -1;
}

/* Coroutine libraries get onto a new stack by taking a signal on it, so it has to be theirs. */
PP_EXPORT int sigsuspend(const sigset_t *mask)
{
	const struct pp_host_mask before = pp_host_mask;
	sigset_t wanted = { { PP_SIGNAL_BITS(mask) } };
	bool is_lent = pp_altstack_use_hosts();

	if (is_lent && !pp_is_function(pp_host_action()->sa_handler))
		PP_SIGNAL_BITS(&wanted) |= pp_signal_bit(pp_signal);
	pp_host_mask.blocks_ours = false;
	int result = PP_REAL(sigsuspend)(&wanted);

	pp_host_mask = before;
	if (is_lent)
		pp_altstack_use_ours();
	return result;
}

/* A sample can be pending only on a thread that really blocks our signal. */
PP_EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info_ret, const struct timespec *timeout)
{
	siginfo_t info;
	int number;

	if (!(PP_SIGNAL_BITS(set) & pp_signal_bit(pp_signal)))
		return PP_REAL(sigtimedwait)(set, info_ret, timeout);
	do
		number = PP_REAL(sigtimedwait)(set, &info, timeout);
	while (number == pp_signal && pp_is_sampling_signal(&info));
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

static long change_plan(const long *arguments)
{
	static uint64_t period_ns;

	if (arguments[0])
		period_ns = pp_plan.period_ns;
	pp_plan_set(arguments[0] ? 0 : period_ns, arguments[1]);
	return 0;
}

/*
 * A host that reads SIGURG from a descriptor, as PostgreSQL does, needs it really blocked. Only
 * a lone thread can change signals, since no thread can set another's mask.
 */
PP_EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
	uint64_t both = pp_signal_bit(SIGURG) | pp_signal_bit(SIGPROF);

	if (pp_signal == SIGURG && (PP_SIGNAL_BITS(set) & both) == pp_signal_bit(SIGURG) &&
	    pp_lifetime_is_alone() && pp_is_own_process()) {
		bool is_wall = pp_plan.is_wall;

		pp_sampler_call((struct pp_job){ change_plan, { true } });
		pp_masks_make_real();
		pp_actions_take_signal(SIGPROF);
		pp_masks_begin_emulation(false);
		pp_sampler_call((struct pp_job){ change_plan, { false, is_wall } });
	}
	return PP_REAL(signalfd)(fd, set, flags);
}
