#include "preload/sampler/rights/confine.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "preload/blocking/sys.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/rights.h"

/* By prctl, since more filters allow that than the seccomp call. */
bool pp_confine_by_filter(const struct sock_fprog *filter)
{
	pp_rights.has_copied_filter = true;
	pp_sys(prctl, PR_SET_NO_NEW_PRIVS, 1);
	return pp_sys(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0;
}

bool pp_confine_by_landlock(int ruleset_fd, unsigned flags)
{
	/* A descriptor for the process reaches the table of its first thread. */
	long process = pp_rights.model_tid == pp_process.pid ? pp_sys(pidfd_open, pp_process.pid, 0)
							     : -ESRCH;
	long fd = process < 0 ? process : pp_sys(pidfd_getfd, process, ruleset_fd, 0);

	pp_sys(prctl, PR_SET_NO_NEW_PRIVS, 1);

	bool is_confined = fd >= 0 && pp_sys(landlock_restrict_self, fd, flags) == 0;

	pp_sys(close, fd);
	pp_sys(close, process);
	pp_rights.has_followed_landlock = true;
	return is_confined;
}
