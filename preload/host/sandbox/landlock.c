#include "preload/host/sandbox/landlock.h"

#include "preload/blocking/mailbox.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/rights.h"

void pp_landlock_follow(int ruleset_fd, unsigned flags)
{
	enum { LANDLOCK_RESTRICT_SELF_TSYNC = 8 };

	/* With no ruleset the call only changes what is logged. */
	if (ruleset_fd < 0 || !pp_is_own_process() || (flags & LANDLOCK_RESTRICT_SELF_TSYNC))
		return;
	if (!pp_rights_is_model())
		pp_rights.has_other_landlock = true;
	else if (pp_sampler_call(
			 (struct pp_job){ pp_job_follow_landlock, { ruleset_fd, flags } }) != 0)
		pp_sampler_stop("the recording ends here, since the sampler thread could not "
				"follow the program into its Landlock domain");
}
