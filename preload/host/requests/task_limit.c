#include "preload/host/requests/task_limit.h"

#include <fcntl.h>

#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/signal_safe/base/seccomp_gate.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/rights.h"

/* Not on the stack, of which the child of clone may have one page. */
static char groups[1024];

/* 0 for "max", and for a file that is missing. */
static uint64_t figure_in(const char *folder, const char *group, const char *file)
{
	static char path[sizeof(groups) + 64];
	char text[24];
	const char *digits = text;
	int length = 0;

	while (group[length] && group[length] != '\n')
		length++;
	pp_format(path, sizeof(path), "%s%.*s/%s", folder, length, group, file);
	pp_read_file(AT_FDCWD, path, text, sizeof(text));
	return pp_take_number(&digits, 10);
}

/* A forked child knows from its parent when there is no limit. */
bool pp_cgroup_is_crowded(void)
{
	static bool is_unlimited;

	if (is_unlimited ||
	    pp_read_file(AT_FDCWD, "/proc/self/cgroup", groups, sizeof(groups)) <= 0)
		return false;
	const char *old_group = pp_find_after(groups, ":pids:"); /* of cgroup v1 */
	const char *group = old_group ?: pp_after(groups, "0::") ?: "";
	const char *folder = old_group ? "/sys/fs/cgroup/pids" : "/sys/fs/cgroup";
	uint64_t limit = figure_in(folder, group, "pids.max");

	is_unlimited = limit == 0;
	return limit > 0 && figure_in(folder, group, "pids.current") >= limit / 2;
}

/* A seccomp filter that allows reading a limit may still kill for setting one. */
bool pp_task_limit_halve(struct rlimit *before_ret)
{
	return pp_rights.filters_at_start == 0 && !pp_seccomp_is_gating &&
	       pp_sys(prlimit64, 0, RLIMIT_NPROC, NULL, before_ret) == 0 &&
	       before_ret->rlim_cur != RLIM_INFINITY &&
	       pp_sys(prlimit64, 0, RLIMIT_NPROC,
		      (&(struct rlimit){ before_ret->rlim_cur / 2, before_ret->rlim_max }),
		      NULL) == 0;
}

void pp_task_limit_restore(const struct rlimit *before)
{
	pp_sys(prlimit64, 0, RLIMIT_NPROC, before, NULL);
}
