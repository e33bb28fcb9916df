#include "preload/host/start/run.h"

#include <fcntl.h>

#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/host/start/paths.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/process.h"

/* `month` counts from 0. */
static unsigned days_in(unsigned year, unsigned month)
{
	static const uint8_t days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

	return days[month] + (month == 1 && is_leap);
}

/* YYYYMMDD-HHMMSS-PID, in UTC. libc's gmtime would load the time zone, with the host's malloc. */
static void name_run(char *name_ret, size_t size)
{
	uint64_t seconds = pp_clock_ns(CLOCK_REALTIME) / PP_SECOND_NS, days = seconds / 86400;
	unsigned year = 1970, month = 0;

	while (days >= days_in(year, month)) {
		days -= days_in(year, month);
		month = (month + 1) % 12;
		year += month == 0;
	}
	pp_format(name_ret, size, "%u%02u%02lu-%02lu%02lu%02lu-%u", year, month + 1, days + 1,
		  seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, pp_process.pid);
}

/* Containers and cluster nodes that share a folder can come with the same pid in one second. */
static long make_run(void)
{
	const char *output = pp_process.settings.output;
	char name[48], path[PATH_MAX - 64];
	long result = pp_make_folders(output);

	name_run(name, sizeof(name));
	for (unsigned attempt = 1; result == 0; attempt++) {
		char suffix[16] = "";

		if (attempt > 1)
			pp_format(suffix, sizeof(suffix), "-%u", attempt);
		if (!pp_format(path, sizeof(path), "%s/%s%s", output, name, suffix))
			return -ENAMETOOLONG;
		result = pp_sys(mkdirat, AT_FDCWD, path, 0700);
		if (result == 0) {
			pp_process.run_folder = pp_path_absolute(path);
			return pp_process.run_folder && pp_env_set("PREPROF_RUN", path) ? 0
											: -ENOMEM;
		}
		result = result == -EEXIST && attempt < 100000 ? 0 : result;
	}
	return result;
}

/* A process that was given another output folder than its parent begins a run of its own. */
static bool join_run(const char *run)
{
	const char *name = run ? pp_after(run, pp_process.settings.output) : NULL;

	if (name && name[0] == '/' && name[1] && !pp_find_after(name + 1, "/"))
		pp_process.run_folder = pp_path_absolute(run);
	return pp_process.run_folder;
}

long pp_run_find(void)
{
	if (join_run(pp_env_get("PREPROF_RUN")))
		return 0;
	pp_process.began_run = true;
	return make_run();
}
