#include "preload/host/sandbox/inherited.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "format/text.h"
#include "preload/blocking/credentials.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/signal_safe/pure/task_status.h"
#include "preload/signal_safe/state/rights.h"
#include "preload/signal_safe/state/timer.h"

/* A descendant with the same number of filters has the same filters, and need not test them. */
#define TESTED_VARIABLE "PREPROF_TESTED_FILTERS"

/* The loader has just made the same three calls, so no filter kills for them. */
static bool read_own_status(struct pp_task_status *status_ret)
{
	long fd = pp_sys(openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
	bool is_read = fd >= 0 && pp_task_status_read(fd, false, status_ret);

	if (fd >= 0)
		pp_sys(close, fd);
	return is_read;
}

static enum pp_trial_result examine(bool may_set_variable)
{
	struct pp_task_status status;
	char tested[16];

	if (!read_own_status(&status)) {
		pp_rights.filters_at_start = pp_sys(prctl, PR_GET_SECCOMP) > 0;
		return pp_rights.filters_at_start > 0 ? pp_trial_of_calls() : PP_ALL_HARMLESS;
	}
	pp_rights.filters_at_start = status.filters;
	pp_rights.has_no_new_privs = status.has_no_new_privs;
	pp_rights.credentials_hash = status.credentials_hash;
	pp_timer_count_queued(status.queued_signals);
	pp_format(tested, sizeof(tested), "%u", status.filters);
	if (status.filters == 0 ||
	    (status.are_filters_counted && strcmp(pp_env_get(TESTED_VARIABLE) ?: "", tested) == 0))
		return PP_ALL_HARMLESS;
	enum pp_trial_result result = pp_trial_of_calls();

	if (result == PP_ALL_HARMLESS && status.are_filters_counted && may_set_variable)
		pp_env_set(TESTED_VARIABLE, tested);
	return result;
}

enum pp_trial_result pp_inherited_examine(void)
{
	return examine(true);
}

bool pp_inherited_allow_sampling(void)
{
	enum pp_trial_result result = examine(false);

	return result == PP_ALL_HARMLESS || result == PP_SOME_FORBIDDEN;
}
