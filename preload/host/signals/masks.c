#include "preload/host/signals/masks.h"

#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"
#include "preload/signal_safe/state/wake.h"

PP_INTERPOSE(pthread_sigmask);
PP_INTERPOSE(sigprocmask);

void pp_masks_begin_emulation(bool is_believed_blocked)
{
	uint64_t ours = pp_signal_bit(pp_signal), old = 0;

	/* An instance that is pending arrives at once, and must find itself blocked. */
	pp_self->host.mask = (struct pp_host_mask){ true, 0 };
	pp_self->is_signal_blocked = false;
	pp_sys(rt_sigprocmask, SIG_UNBLOCK, &ours, &old, 8);
	pp_self->host.mask =
		(struct pp_host_mask){ is_believed_blocked || (old & ours), old & ~ours };
}

static uint64_t real_mask(void)
{
	uint64_t mask = 0;

	pp_sys(rt_sigprocmask, SIG_BLOCK, NULL, &mask, 8);
	return mask;
}

bool pp_masks_make_real(void)
{
	uint64_t ours = pp_signal_bit(pp_signal);
	uint64_t mask = pp_self && pp_self->host.mask.blocks_ours ? real_mask() : ours;

	if ((mask & ours) || !pp_mask_blocks_ours(pp_self->host.mask, mask))
		return false;
	pp_set_signal_mask(mask | ours);
	return true;
}

bool pp_masks_host_blocks_ours(void)
{
	return pp_self && pp_self->host.mask.blocks_ours &&
	       pp_mask_blocks_ours(pp_self->host.mask, real_mask());
}

void pp_masks_resume_emulation(void)
{
	uint64_t ours = pp_signal_bit(pp_signal);

	pp_sys(rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, 8);
}

/* Before the real call, since a pending signal of the host's arrives during it. */
static void believe_at_once(struct pp_mask_call call)
{
	pp_self->host.mask = (struct pp_host_mask){ pp_mask_call_blocks_ours(call), 0 };
	/*
	 * The handler blocked it for real to keep an instance pending, and this call undoes that.
	 */
	if (pp_self->is_signal_blocked && call.how != SIG_BLOCK) {
		pp_self->is_signal_blocked = pp_self->host.is_owed = false;
		pp_wake_now();
	}
}

/*
 * A vfork child has a mask of its own, but shares the belief with its parent and must not change
 * it. Finding that out costs a system call, so it is done only when the belief would change.
 */
static int change(__typeof__(&pthread_sigmask) real, int how, const sigset_t *set,
		  sigset_t *old_ret)
{
	if (!pp_self)
		return real(how, set, old_ret);
	const struct pp_host_mask before = pp_self->host.mask;
	const struct pp_mask_call call = { set ? how : SIG_BLOCK, set ? PP_SIGNAL_BITS(set) : 0,
					   pp_signal_bit(pp_signal) };
	bool sets_ours = pp_mask_call_sets_ours(call);
	bool is_vfork_child = sets_ours && pp_mask_call_blocks_ours(call) != before.blocks_ours &&
			      pp_is_vfork_child();
	sigset_t real_set = { { is_vfork_child ? call.set : pp_mask_call_real_set(call) } },
		 real_old;

	if (sets_ours && !is_vfork_child)
		believe_at_once(call);
	int result = real(how, set ? &real_set : NULL, &real_old);

	if (result != 0)
		return result;
	uint64_t old = PP_SIGNAL_BITS(&real_old);
	struct pp_host_mask after = pp_mask_after_call(before, call, old);

	if (sets_ours ? !is_vfork_child
		      : after.blocks_ours == before.blocks_ours || pp_is_own_process())
		pp_self->host.mask = after;
	if (old_ret)
		PP_SIGNAL_BITS(old_ret) = old | (pp_mask_blocks_ours(before, old) ? call.ours : 0);
	return 0;
}

/*
 * As in a handler's mask, the belief ends when the other signals are unblocked, so there have to be
 * some. A host that handles our signal itself keeps the real mask.
 */
void pp_masks_prepare(sigset_t *mask)
{
	uint64_t ours = pp_signal_bit(pp_signal), others = PP_SIGNAL_BITS(mask) & ~ours;

	if (!pp_self || !(PP_SIGNAL_BITS(mask) & ours) || pp_self->is_signal_blocked ||
	    pp_is_function(pp_host_action.handler) || pp_is_vfork_child())
		return;
	struct pp_host_mask belief = pp_mask_in_handler(pp_self->host.mask, real_mask(), others);

	if (!pp_mask_blocks_ours(belief, others))
		return;
	pp_self->host.mask = belief;
	PP_SIGNAL_BITS(mask) = others;
}

PP_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old_ret)
{
	return change(PP_REAL(pthread_sigmask), how, set, old_ret);
}

/* libc's function would leave its own two signals out of the set. */
static int change_directly(int how, const sigset_t *set, sigset_t *old_ret)
{
	return (int)-pp_sys(rt_sigprocmask, how, set, old_ret, sizeof(uint64_t));
}

long pp_masks_call(int how, const uint64_t *set, uint64_t *old_ret)
{
	sigset_t wanted = { { set ? *set : 0 } }, old = { { 0 } };
	int error = change(change_directly, how, set ? &wanted : NULL, &old);

	if (error != 0)
		errno = error;
	else if (old_ret)
		*old_ret = PP_SIGNAL_BITS(&old);
	return error == 0 ? 0 : -1;
}

static int change_without_libpthread(int how, const sigset_t *set, sigset_t *old_ret)
{
	return PP_REAL(sigprocmask)(how, set, old_ret) == 0 ? 0 : errno;
}

PP_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old_ret)
{
	int result = PP_HAS_REAL(pthread_sigmask)
			     ? pthread_sigmask(how, set, old_ret)
			     : change(change_without_libpthread, how, set, old_ret);

	if (result != 0)
		errno = result;
	return result == 0 ? 0 : -1;
}
