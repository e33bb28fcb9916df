#include "preload/host/signals/actions.h"

#include <errno.h>
#include <signal.h>

#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/base/fault_guard.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/handler/handler.h"
#include "preload/signal_safe/handler/stand_in.h"
#include "preload/signal_safe/pure/mask.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/host_signals.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

PP_INTERPOSE(sigaction);

/* The way to the kernel: through libc, or around it, as the host's call went. */
typedef int set_action_fn(int number, const struct sigaction *action, struct sigaction *old_ret);

static bool is_taken;

/* A library's constructor may set handlers before ours has run. */
bool pp_actions_are_emulated(void)
{
	return is_taken || !pp_process.has_begun;
}

static struct sigaction from_kernel(const struct pp_kernel_action *action)
{
	return (struct sigaction){ .sa_handler = action->handler,
				   .sa_flags = (int)action->flags,
				   .sa_restorer = action->restorer,
				   .sa_mask.__val = { action->mask } };
}

static struct pp_kernel_action to_kernel(const struct sigaction *action)
{
	return (struct pp_kernel_action){ action->sa_handler, (unsigned)action->sa_flags,
					  action->sa_restorer, PP_SIGNAL_BITS(&action->sa_mask) };
}

static int set_directly(int number, const struct sigaction *action, struct sigaction *old_ret)
{
	struct pp_kernel_action wanted =
					action ? to_kernel(action) : (struct pp_kernel_action){ 0 },
				old = { 0 };
	long result = pp_sys(rt_sigaction, number, action ? &wanted : NULL, &old, sizeof(old.mask));

	if (result < 0)
		errno = (int)-result;
	else if (old_ret)
		*old_ret = from_kernel(&old);
	return result < 0 ? -1 : 0;
}

/* Whether a handler of ours is to stay installed for it, whatever the host sets. */
static bool is_held(int number, sighandler_t handler)
{
	return is_taken && pp_is_active() &&
	       (number == pp_signal || (pp_is_fault_signal(number) && handler != SIG_IGN));
}

static void believe(int number, const struct sigaction *action)
{
	struct pp_host_action *believed = &pp_host_actions[number];
	bool is_go = number == SIGURG && pp_is_function(action->sa_handler) &&
		     pp_modules_is_go((uintptr_t)action->sa_handler);

	/* In this order, pp_host_shares_signal is true only while the handler is Go's. */
	if (number == pp_signal && !is_go)
		pp_host_shares_signal = false;
	if (is_go)
		pp_host_has_go = true;
	believed->flags = action->sa_flags;
	believed->mask = PP_SIGNAL_BITS(&action->sa_mask) &
			 ~(pp_signal_bit(SIGKILL) | pp_signal_bit(SIGSTOP));
	believed->handler = action->sa_handler;
	if (number == pp_signal && is_go)
		pp_host_shares_signal = true;
}

/*
 * Whether an interrupted call restarts goes by the installed action, so that copies the host's
 * flag.
 */
static struct pp_kernel_action our_action(void)
{
	const struct pp_host_action *host = &pp_host_actions[pp_signal];
	bool restarts = !pp_is_function(host->handler) || (host->flags & SA_RESTART);

	return (struct pp_kernel_action){ pp_handler,
					  SA_SIGINFO | SA_ONSTACK | PP_SA_RESTORER |
						  (restarts ? SA_RESTART : 0),
					  pp_sigreturn, ~PP_FAULT_SIGNALS };
}

/* What is installed for an action that the host now believes in. */
static struct sigaction in_place_of(int number, const struct sigaction *action)
{
	struct pp_kernel_action real =
		number == pp_signal && is_held(number, NULL)
			? our_action()
			: pp_stand_in_action(number, action->sa_handler, action->sa_flags,
					     PP_SIGNAL_BITS(&action->sa_mask));

	if (!real.restorer) {
		real.restorer =
			action->sa_flags & PP_SA_RESTORER ? action->sa_restorer : pp_sigreturn;
		real.flags |= PP_SA_RESTORER;
	}
	return from_kernel(&real);
}

static bool is_our_handler(const void *handler)
{
	return handler == pp_handler || handler == pp_stand_in;
}

/* Turn an installed action into the one that the host set. */
static void as_set(struct sigaction *action, const struct pp_kernel_action *believed)
{
	/* SA_RESETHAND leaves the flags and the mask. */
	bool was_reset = action->sa_handler == SIG_DFL &&
			 (action->sa_flags & believed->flags & SA_RESETHAND);

	if (!was_reset && !is_our_handler(action->sa_handler))
		return;
	if (!was_reset)
		action->sa_handler = believed->handler;
	action->sa_flags = (int)believed->flags;
	PP_SIGNAL_BITS(&action->sa_mask) = believed->mask;
	if (was_reset || pp_is_function(believed->handler))
		action->sa_flags |= PP_SA_RESTORER;
}

/*
 * The table changes first, so that our handler finds an entry. A vfork child shares the table but
 * not the actions, so it installs what it is given.
 */
static int change(set_action_fn *set, int number, const struct sigaction *action,
		  struct sigaction *old_ret)
{
	const struct pp_host_action *entry = &pp_host_actions[number];
	const struct pp_kernel_action before = { .handler = entry->handler,
						 .flags = entry->flags,
						 .mask = entry->mask };
	struct sigaction real;

	if (action && !is_our_handler(action->sa_handler) &&
	    (pp_is_function(action->sa_handler) || is_held(number, action->sa_handler)) &&
	    !pp_is_vfork_child()) {
		believe(number, action);
		real = in_place_of(number, action);
		action = &real;
		/*
		 * An interposer after us, such as a sanitizer's, must not wrap the sampling
		 * handler.
		 */
		if (real.sa_sigaction == pp_handler)
			set = set_directly;
	} else if (action && pp_is_fault_signal(number) && action->sa_handler == SIG_IGN) {
		pp_faults_are_caught = false;
	}
	if (set(number, action, old_ret) != 0)
		return -1;
	if (old_ret)
		as_set(old_ret, &before);
	return 0;
}

static bool is_emulated(int number)
{
	return number > 0 && number < NSIG && pp_actions_are_emulated();
}

PP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old_ret)
{
	/* libc refuses its own two signals. */
	if (!is_emulated(number) || number == PP_SIGCANCEL || number == PP_SIGSETXID)
		return PP_REAL(sigaction)(number, action, old_ret);
	return change(PP_REAL(sigaction), number, action, old_ret);
}

PP_ALIAS(__sigaction, sigaction);

long pp_actions_call(int number, const struct pp_kernel_action *action,
		     struct pp_kernel_action *old_ret)
{
	struct sigaction wanted = action ? from_kernel(action) : (struct sigaction){ 0 }, old;
	const struct sigaction *given = action ? &wanted : NULL;
	/* A tool can wrap our handler this way, by reading the action and setting a changed copy.
	 */
	bool is_about_ours = number == pp_signal && (!action || action->restorer == pp_sigreturn);
	int result = is_emulated(number) && !is_about_ours
			     ? change(set_directly, number, given, &old)
			     : set_directly(number, given, &old);

	if (result == 0 && old_ret)
		*old_ret = to_kernel(&old);
	return result;
}

/* Set the action that the signal has once more, as the library would now install it. */
static void set_again(int number)
{
	struct sigaction action;

	if (change(set_directly, number, NULL, &action) == 0)
		change(set_directly, number, &action, NULL);
}

void pp_actions_take_signal(int number)
{
	int old = pp_signal;

	pp_signal = number;
	set_again(number);
	if (old != number)
		set_again(old);
}

bool pp_actions_ignore_for_exec(void)
{
	/* A vfork child may have set an action of its own. */
	if (!is_taken || pp_host_actions[pp_signal].handler != SIG_IGN ||
	    pp_real_action(pp_signal).handler != pp_handler)
		return false;
	return set_directly(pp_signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL) == 0;
}

void pp_actions_exec_failed(void)
{
	const struct pp_kernel_action ours = our_action();

	pp_sys(rt_sigaction, pp_signal, &ours, NULL, sizeof(ours.mask));
}

static void start(void)
{
	is_taken = true;
	pp_actions_take_signal(SIGURG);
	pp_faults_are_caught = true;
	set_again(SIGSEGV);
	set_again(SIGBUS);
}

const struct pp_component pp_component_actions = { .start = start };
