#include "preload/host/signals/actions.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <signal.h>

#include "preload/host/libc/interpose.h"
#include "preload/host/libc/symbols.h"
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

static _Atomic bool is_taken;
static bool holds_default_faults;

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

/* Go blocks every signal in its handlers, and runs them on the alternate stack. */
static bool looks_like_gos(const struct pp_kernel_action *action)
{
	const unsigned flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;

	return pp_is_function(action->handler) && (action->flags & flags) == flags &&
	       (action->mask | PP_LIBC_SIGNALS | PP_UNBLOCKABLE_SIGNALS) == UINT64_MAX;
}

static void believe(const struct pp_kernel_action *action)
{
	bool is_go = pp_signal == SIGURG && looks_like_gos(action) &&
		     pp_modules_go_table((uintptr_t)action->handler, &(struct pp_go_table){ 0 });

	/* In this order, pp_host_shares_signal is true only while the handler is Go's. */
	if (!is_go)
		pp_host_shares_signal = false;
	pp_host_action.flags = action->flags;
	pp_host_action.mask = action->mask & ~PP_UNBLOCKABLE_SIGNALS;
	pp_host_action.handler = action->handler;
	pp_host_shares_signal = is_go;
}

/*
 * Whether an interrupted call restarts goes by the installed action, so that copies the host's
 * flag.
 */
static struct pp_kernel_action our_action(void)
{
	const struct pp_host_action *host = &pp_host_action;
	bool restarts = !pp_is_function(host->handler) || (host->flags & SA_RESTART);

	return (struct pp_kernel_action){ pp_handler,
					  SA_SIGINFO | SA_ONSTACK | PP_SA_RESTORER |
						  (restarts ? SA_RESTART : 0),
					  pp_sigreturn, ~PP_FAULT_SIGNALS };
}

/* A vfork child shares our memory but not the actions, so it installs what it is given for ours. */
static struct sigaction in_place_of(int number, const struct sigaction *action)
{
	struct pp_kernel_action real = to_kernel(action);

	if (!pp_actions_are_emulated() || real.handler == pp_handler ||
	    pp_stood_in_for(real.handler))
		return *action;
	if (number == SIGURG && looks_like_gos(&real)) {
		pp_host_has_go = true;
		if (is_taken && !pp_is_vfork_child())
			PP_COMPONENTS_CALL(go_found, (uintptr_t)real.handler);
	}
	if (number == pp_signal && is_taken && pp_is_own_process()) {
		believe(&real);
		real = our_action();
	} else if (pp_is_function(real.handler) ||
		   (pp_is_fault_signal(number) && real.handler == SIG_DFL && holds_default_faults &&
		    pp_is_active())) {
		pp_stand_in_for(number, &real);
	}
	if (pp_is_fault_signal(number) && !pp_stood_in_for(real.handler) && pp_is_own_process())
		pp_faults_are_caught = false;
	return from_kernel(&real);
}

/* The last stand-in of each signal that has SA_RESETHAND, whose flags and mask stay behind. */
static const struct pp_host_action *_Atomic resetting[NSIG];

/* Turn an installed action into the one that the host set. `ours` is that for our signal. */
static void as_set(int number, struct sigaction *action, const struct pp_host_action *ours)
{
	bool was_reset = action->sa_handler == SIG_DFL && (action->sa_flags & SA_RESETHAND);
	const struct pp_host_action *set = action->sa_sigaction == pp_handler ? ours
					   : was_reset			      ? resetting[number]
						       : pp_stood_in_for(action->sa_handler);

	if (!set)
		return;
	if (!was_reset)
		action->sa_handler = set->handler;
	action->sa_flags =
		(int)set->flags | (pp_is_function(set->handler) ? PP_FLAGS_ADDED_BY_LIBC : 0);
	PP_SIGNAL_BITS(&action->sa_mask) = set->mask;
}

static int change(set_action_fn *set, int number, const struct sigaction *action,
		  struct sigaction *old_ret)
{
	/* libc refuses its own two signals. */
	if (number <= 0 || number >= NSIG || number == PP_SIGCANCEL || number == PP_SIGSETXID)
		return set(number, action, old_ret);
	const struct pp_host_action before = { pp_host_action.handler, pp_host_action.mask,
					       pp_host_action.flags };
	const struct sigaction real =
		action ? in_place_of(number, action) : (struct sigaction){ 0 };

	/* An interposer after us, such as a sanitizer's, must not wrap the sampling handler. */
	if ((real.sa_sigaction == pp_handler ? set_directly : set)(number, action ? &real : NULL,
								   old_ret) != 0)
		return -1;
	if (old_ret)
		as_set(number, old_ret, &before);
	if (real.sa_flags & SA_RESETHAND)
		resetting[number] = pp_stood_in_for(real.sa_handler);
	return 0;
}

PP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old_ret)
{
	return change(PP_REAL(sigaction), number, action, old_ret);
}

PP_ALIAS(__sigaction, sigaction);

long pp_actions_call(int number, const struct pp_kernel_action *action,
		     struct pp_kernel_action *old_ret)
{
	struct sigaction wanted = action ? from_kernel(action) : (struct sigaction){ 0 }, old;
	const struct sigaction *given = action ? &wanted : NULL;
	/*
	 * A tool can wrap our handler this way, by reading the action and setting a changed copy.
	 */
	bool is_about_ours = number == pp_signal && (!action || action->restorer == pp_sigreturn);
	int result = is_about_ours ? set_directly(number, given, &old)
				   : change(set_directly, number, given, &old);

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
	struct sigaction olds;
	bool gives_back = old != number && change(set_directly, old, NULL, &olds) == 0;

	pp_signal = number;
	set_again(number);
	if (gives_back)
		change(set_directly, old, &olds, NULL);
}

void pp_actions_give_back(void)
{
	if (!atomic_exchange(&is_taken, false))
		return;
	for (int number = 1; number < NSIG; number++) {
		void *handler = pp_real_action(number).handler;

		if (handler == pp_handler || pp_stood_in_for(handler))
			set_again(number);
	}
}

bool pp_actions_ignore_for_exec(void)
{
	/* A vfork child may have set an action of its own. */
	if (!is_taken || pp_host_action.handler != SIG_IGN ||
	    pp_real_action(pp_signal).handler != pp_handler)
		return false;
	return set_directly(pp_signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL) == 0;
}

void pp_actions_exec_failed(void)
{
	const struct pp_kernel_action ours = our_action();

	pp_sys(rt_sigaction, pp_signal, &ours, NULL, sizeof(ours.mask));
}

/*
 * An interposer after us, such as the JVM's libjsig, would take a stand-in for the default action
 * to be a handler of the program's, and leave its crashes to that.
 */
static void start(void)
{
	holds_default_faults = pp_is_in_glibc(PP_REAL(sigaction));
	is_taken = pp_faults_are_caught = true;
	pp_actions_take_signal(SIGURG);
	set_again(SIGSEGV);
	set_again(SIGBUS);
}

const struct pp_component pp_component_actions = { .start = start };
