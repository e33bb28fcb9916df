#include "preload/signal_safe/state/host_signals.h"

#include "preload/signal_safe/base/sys.h"
#include "unwind/hot.h"

_Atomic int pp_signal = SIGURG;
PP_HOT_DATA _Atomic bool pp_host_shares_signal;
__thread struct pp_host_mask pp_host_mask;
_Atomic sighandler_t pp_altstack_handlers[NSIG];

/* A change fills the one that is not in use, and then swaps. */
static struct sigaction actions[2];
static _Atomic unsigned current;

struct sigaction *pp_host_action(void)
{
	return &actions[current];
}

void pp_host_action_set(const struct sigaction *action)
{
	actions[!current] = *action;
	current = !current;
}

struct pp_kernel_action pp_real_action(int number)
{
	struct pp_kernel_action action = { .handler = pp_sigreturn };

	pp_sys(rt_sigaction, number, NULL, &action, sizeof(action.mask));
	return action;
}

bool pp_handler_was_removed(void)
{
	return !pp_is_function(pp_real_action(pp_signal).handler);
}
