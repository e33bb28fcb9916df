#include "preload/host/start/run.h"

#include "format/files/run_names.h"
#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/host/start/paths.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/process.h"

/* Its path leaves room for the names of a user's folder and of a file in that. */
static long make_run(void)
{
	const char *output = pp_process.settings.output;
	char name[PP_RUN_NAME_SIZE], path[PATH_MAX - 2 * PP_RUN_NAME_SIZE];
	long error = pp_run_make(&pp_library_file_calls, output,
				 pp_clock_ns(CLOCK_REALTIME) / PP_SECOND_NS, pp_process.pid, name);

	if (error)
		return error;
	if (!pp_format(path, sizeof(path), "%s/%s", output, name))
		return -ENAMETOOLONG;
	return pp_env_set("PREPROF_RUN", path) ? 0 : -ENOMEM;
}

/* A process that was given another output folder than its parent begins a run of its own. */
static bool can_join(const char *run)
{
	const char *name = run ? pp_after(run, pp_process.settings.output) : NULL;

	return name && name[0] == '/' && name[1] && !pp_find_after(name + 1, "/");
}

long pp_run_find(void)
{
	pp_process.began_run = !can_join(pp_env_get("PREPROF_RUN"));
	long error = pp_process.began_run ? make_run() : 0;
	const char *run = error ? NULL : pp_path_absolute(pp_env_get("PREPROF_RUN"));
	char own[PATH_MAX];

	if (!run)
		return error ?: -ENOMEM;
	pp_run_folder_set(run);
	long folder = pp_run_folder_open_own(own);

	/* A process that cannot reach the run can still be captured live. */
	if (folder >= 0)
		pp_sys(close, folder);
	pp_process.run_folder = pp_path_absolute(own) ?: run;
	/* But runtimes are given this path, and would follow any link in it. */
	return folder == -PP_EFOREIGN ? folder : 0;
}
