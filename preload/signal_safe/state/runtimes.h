/*
 * What host/runtimes/ has arranged with a language runtime, for sampler/runtimes/ to follow up.
 * Async-signal-safe.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_RUNTIMES_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_RUNTIMES_H

#include <sys/resource.h>

#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/process.h"

/* A file in which a JIT describes its code: FOLDER/jit-PID.dump or FOLDER/perf-PID.map. */
struct pp_code_file_name {
	const char *folder; /* it lasts as long as the process */
	uint32_t pid;
	bool is_dump;
};

struct pp_expected_file {
	struct pp_code_file_name name; /* its folder is NULL if no file is expected */
	bool is_temporary; /* we asked for it, so it is removed once its writer has it open */
	bool is_consumed;  /* nobody else will read it, so what has been read need take no space */
};

struct pp_runtimes {
	/* The runtime that was announced last. Files that nobody expected are taken to be its. */
	enum pp_runtime_id announced;
	bool describes_itself; /* through a callback, so those files only repeat what it says */

	/* What .NET will write, if it is loaded. Set before the sampler starts. */
	struct pp_expected_file dotnet_file;

	unsigned eventpipe_kinds; /* enum pp_event_kind: what .NET will be asked for */
	int eventpipe_fd;	  /* the sampler's descriptor for .NET to write to, or 0 */
};

extern struct pp_runtimes pp_runtimes;

/* Whether PREPROF_RUNTIMES allows it. */
static inline bool pp_runtime_is_wanted(enum pp_runtime_id runtime)
{
	return pp_process.settings.runtimes & 1U << runtime;
}

/* Whether a runtime may be asked for a file: one that outgrew a limit would end the process. */
static inline bool pp_runtime_may_write(void)
{
	return pp_limit(RLIMIT_FSIZE) == UINT64_MAX;
}

/* Record that the process has this runtime. */
void pp_runtime_announce(enum pp_runtime_id runtime, bool describes_itself, const char *version);

/* False if it is too long. */
bool pp_code_file_path(const struct pp_code_file_name *name, char path_ret[PATH_MAX]);

#endif
