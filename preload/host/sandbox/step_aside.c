#include "preload/host/sandbox/step_aside.h"

#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/seccomp.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/rights.h"

/* A new sampler that came from any other thread could be outside the model's sandbox. */
static bool may_step_aside(void)
{
	bool is_confined = pp_rights.has_followed_landlock || pp_seccomp_count_on_sampler() > 0;

	return is_confined ? pp_rights_is_model() : pp_is_own_process();
}

bool pp_step_aside(void)
{
	return may_step_aside() && pp_sampler_join(PP_DETACH_SUSPEND, 0);
}

void pp_step_back(void)
{
	int error = errno;

	/* The new sampler inherits from this thread, which need not be its model. */
	pp_rights.credentials_hash = 0;
	pp_sampler_start(false);
	pp_seccomp_check_sampler();
	errno = error;
}

bool pp_step_aside_for_task(int error)
{
	static atomic_bool is_noted;

	if (error != EAGAIN || !may_step_aside())
		return false;
	/*
	 * Said now, since a process that has given up rights may be unable to open its file again.
	 */
	if (!atomic_exchange(&is_noted, true))
		pp_note("the program reached its limit on processes, so the sampler thread made "
			"way, and may not have come back",
			0);
	return pp_step_aside();
}
