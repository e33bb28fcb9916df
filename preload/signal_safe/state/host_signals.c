#include "preload/signal_safe/state/host_signals.h"

#include "preload/signal_safe/base/sys.h"
#include "unwind/hot.h"

_Atomic int pp_signal = SIGURG;
PP_HOT_DATA _Atomic bool pp_host_shares_signal;
_Atomic bool pp_host_has_go;
PP_HOT_DATA _Atomic bool pp_faults_are_caught;
struct pp_host_action pp_host_action;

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
