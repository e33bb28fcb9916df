/* Old interfaces have to be interposed too. */
#include "preload/host/signals/actions.h"

#include "preload/blocking/lock.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/altstack_entry.h"
#include "preload/signal_safe/handler/handler.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

PP_INTERPOSE(sigaction);
PP_INTERPOSE(signal);
PP_INTERPOSE(sysv_signal);
PP_INTERPOSE(sigset);
PP_INTERPOSE(sigignore);
PP_INTERPOSE(siginterrupt);

static bool is_taken;
static pp_lock_t action_lock;

/*
 * Our signal is taken out of each handler's sa_mask, so that handlers are sampled too. This is the
 * handler of each signal for which that was done, so that the host reads its own mask back.
 */
static void (*_Atomic masking_handlers[NSIG])(int);

static bool is_ours(int number)
{
	return is_taken && number == pp_signal;
}

static void install(int number, void *handler, unsigned long flags, uint64_t mask)
{
	const struct pp_kernel_action action = { handler, flags | PP_SA_RESTORER, pp_sigreturn,
						 mask };

	pp_sys(rt_sigaction, number, &action, NULL, 8);
}

/*
 * Whether an interrupted call restarts is decided by the flags of the installed action, so copy the
 * host's.
 */
static unsigned long our_flags(const struct sigaction *host)
{
	bool restarts = !pp_is_function(host->sa_handler) || (host->sa_flags & SA_RESTART);

	return SA_SIGINFO | SA_ONSTACK | (restarts ? SA_RESTART : 0);
}

static void install_ours(void)
{
	install(pp_signal, pp_handler, our_flags(pp_host_action()), UINT64_MAX);
}

/* What the host set, given what was installed and what pp_altstack_enter stood in for then. */
static sighandler_t as_set(sighandler_t installed, sighandler_t on_altstack)
{
	return (void *)installed == pp_altstack_enter ? on_altstack : installed;
}

/* In this order, pp_host_shares_signal is true only while the handler is Go's. */
static void believe(const struct sigaction *action)
{
	bool is_go = pp_is_function(action->sa_handler) &&
		     pp_modules_is_go((uintptr_t)action->sa_handler);

	if (!is_go)
		pp_host_shares_signal = false;
	pp_host_action_set(action);
	pp_host_shares_signal = is_go;
}

void pp_actions_take_signal(int number)
{
	if (is_taken)
		PP_REAL(sigaction)(pp_signal, pp_host_action(), NULL);

	struct pp_kernel_action real = { 0 };

	pp_sys(rt_sigaction, number, NULL, &real, 8);
	believe(&(struct sigaction){ .sa_handler =
					     as_set(real.handler, pp_altstack_handlers[number]),
				     .sa_flags = (int)real.flags,
				     .sa_mask.__val = { real.mask } });
	pp_signal = number;
	is_taken = true;
	install_ours();
}

bool pp_actions_ignore_for_exec(void)
{
	struct pp_kernel_action real = { 0 };

	if (!is_taken || pp_host_action()->sa_handler != SIG_IGN)
		return false;
	/* A vfork child may have set an action of its own. */
	pp_sys(rt_sigaction, pp_signal, NULL, &real, 8);
	if (real.handler == pp_handler)
		install(pp_signal, SIG_IGN, 0, 0);
	return real.handler == pp_handler;
}

void pp_actions_exec_failed(void)
{
	install_ours();
}

static int change_ours(const struct sigaction *action, struct sigaction *old_ret)
{
	struct sigaction wanted = action ? *action : (struct sigaction){ 0 }, old;
	uint64_t mask = pp_block_signals();

	pp_lock(&action_lock);
	old = *pp_host_action();
	if (action && pp_is_vfork_child()) {
		PP_REAL(sigaction)(pp_signal, &wanted, NULL);
	} else if (action) {
		believe(&wanted);
		if (our_flags(&wanted) != our_flags(&old) || pp_handler_was_removed())
			install_ours();
	}
	pp_unlock(&action_lock);
	pp_set_signal_mask(mask);
	if (old_ret)
		*old_ret = old;
	return 0;
}

/* Changes `action` to what is installed in its place. Returns whether its mask had our signal. */
static bool adapt(int number, struct sigaction *action)
{
	uint64_t ours = pp_signal_bit(pp_signal);
	bool masks_ours = is_taken && (PP_SIGNAL_BITS(&action->sa_mask) & ours);

	if (masks_ours)
		PP_SIGNAL_BITS(&action->sa_mask) &= ~ours;
	if ((action->sa_flags & SA_ONSTACK) && action->sa_sigaction != pp_altstack_enter &&
	    !pp_is_vfork_child()) {
		pp_altstack_handlers[number] = action->sa_handler;
		action->sa_sigaction = pp_altstack_enter;
	}
	return masks_ours;
}

static int change_other(int number, const struct sigaction *action, struct sigaction *old_ret)
{
	sighandler_t old_masking = masking_handlers[number], masking = NULL;
	sighandler_t old_on_altstack = pp_altstack_handlers[number];
	struct sigaction adapted;

	/* A library's constructor may set handlers before ours has run. */
	if (action && pp_is_function(action->sa_handler) && (is_taken || !pp_process.has_begun)) {
		adapted = *action;
		masking = adapt(number, &adapted) ? action->sa_handler : NULL;
		action = &adapted;
	}
	if (PP_REAL(sigaction)(number, action, old_ret) != 0)
		return -1;
	if (old_ret)
		old_ret->sa_handler = as_set(old_ret->sa_handler, old_on_altstack);
	if (old_ret && old_masking && old_ret->sa_handler == old_masking)
		PP_SIGNAL_BITS(&old_ret->sa_mask) |= pp_signal_bit(pp_signal);
	if (action && masking != old_masking && !pp_is_vfork_child())
		masking_handlers[number] = masking;
	return 0;
}

PP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old_ret)
{
	if (is_ours(number))
		return change_ours(action, old_ret);
	if (number <= 0 || number >= NSIG)
		return PP_REAL(sigaction)(number, action, old_ret);
	return change_other(number, action, old_ret);
}

static sighandler_t pass_on(__typeof__(&signal) real, int number, sighandler_t handler)
{
	sighandler_t old = real(number, handler);

	return old == SIG_ERR ? old : as_set(old, pp_altstack_handlers[number]);
}

static sighandler_t set_handler(sighandler_t handler, unsigned flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = (int)flags }, old;

	if (handler == SIG_ERR) {
		errno = EINVAL;
		return SIG_ERR;
	}
	/* BSD's signal() also puts the signal into the handler's mask. */
	if (flags == SA_RESTART)
		PP_SIGNAL_BITS(&action.sa_mask) = pp_signal_bit(pp_signal);
	change_ours(&action, &old);
	return old.sa_handler;
}

PP_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	return is_ours(number) ? set_handler(handler, SA_RESTART)
			       : pass_on(PP_REAL(signal), number, handler);
}

PP_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
	return is_ours(number) ? set_handler(handler, SA_RESETHAND | SA_NODEFER)
			       : pass_on(PP_REAL(sysv_signal), number, handler);
}

PP_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
	sigset_t ours = { { 0 } }, old_mask;

	if (!is_ours(number))
		return pass_on(PP_REAL(sigset), number, handler);
	sighandler_t old =
		handler == SIG_HOLD ? pp_host_action()->sa_handler : set_handler(handler, 0);

	PP_SIGNAL_BITS(&ours) = pp_signal_bit(number);
	sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &ours, &old_mask);
	return PP_SIGNAL_BITS(&old_mask) & pp_signal_bit(number) ? SIG_HOLD : old;
}

PP_EXPORT int sigignore(int number)
{
	if (!is_ours(number))
		return PP_REAL(sigignore)(number);
	set_handler(SIG_IGN, 0);
	return 0;
}

PP_EXPORT int siginterrupt(int number, int interrupts)
{
	if (!is_ours(number))
		return PP_REAL(siginterrupt)(number, interrupts);
	struct sigaction action = *pp_host_action();

	action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
	return change_ours(&action, NULL);
}

PP_ALIAS(__sigaction, sigaction);
PP_ALIAS(bsd_signal, signal);
PP_ALIAS(ssignal, signal);
PP_ALIAS(__sysv_signal, sysv_signal);

static void start(void)
{
	pp_actions_take_signal(SIGURG);
}

static void after_fork(void)
{
	action_lock = 0;
}

/* The handler stays installed, and the host's action emulated, for the life of the image. */
const struct pp_component pp_component_actions = { .start = start,
						   .after_fork = after_fork,
						   .outlasts_recording = true };
