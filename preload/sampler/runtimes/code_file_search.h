/*
 * Finding the perf maps and jitdumps of this process: where a runtime was asked to put them, where
 * JITs usually do, and among the mapped files. Context: a service's `start`.
 */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_CODE_FILE_SEARCH_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_CODE_FILE_SEARCH_H

#include <sys/resource.h>

#include "preload/host/start/run.h"
#include "preload/sampler/runtimes/code_file.h"

#define PP_PERF_MAP_FOLDER "/tmp"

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

/* Look out for this file too. Its process id is filled in, and its folder must last. */
void pp_runtime_expect_file(struct pp_code_file file);

/*
 * Record that the process has this runtime; on any host thread. Files that nobody expected are
 * taken to be its, and with `describes_itself` to repeat what it says in another way.
 */
void pp_runtime_announce(enum pp_runtime_id runtime, bool describes_itself, const char *version);

#endif
