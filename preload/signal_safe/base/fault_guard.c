#include "preload/signal_safe/base/fault_guard.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/sys.h"
#include "unwind/hot.h"

struct pp_fault_guard pp_sampler_fault_guard;

PP_HOT bool pp_guard_run(struct pp_fault_guard *guard, bool are_faults_blocked,
			 void (*body)(void *argument), void *argument)
{
	static const uint64_t faults = PP_FAULT_SIGNALS;
	void *landing[PP_LANDING_WORDS];
	volatile bool is_whole = false;

	if (pp_arch_set_landing(landing) == 0) {
		guard->landing = landing;
		if (are_faults_blocked)
			pp_sys(rt_sigprocmask, SIG_UNBLOCK, &faults, NULL, sizeof(faults));
		body(argument);
		is_whole = true;
	}
	/* After a fault the mask is that of the fault's handler, which never returned. */
	if (are_faults_blocked || !is_whole)
		pp_set_signal_mask(are_faults_blocked ? UINT64_MAX : ~faults);
	guard->landing = NULL;
	return is_whole;
}

void pp_guard_abort(struct pp_fault_guard *guard)
{
	pp_arch_land(guard->landing);
}
