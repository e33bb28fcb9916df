/*
 * The EXEC record, with what only the caller of exec knows: which file it names, and whether its
 * environment passes the library on. The sampler adds the rest (sampler/record/obstacle.h).
 * Context: the program's threads, and the child of vfork.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_LAUNCH_H
#define PP_PRELOAD_HOST_PROCESS_LAUNCH_H

#include <spawn.h>

#include "format/common.h"

struct pp_launch {
	int folder;	  /* that `file` is relative to: a descriptor, or AT_FDCWD */
	const char *file; /* "" stands for the descriptor itself */
	bool searches_path;
	const posix_spawn_file_actions_t *actions; /* or NULL */
	char *const *argv, *const *envp;
};

/* Queue the record. A time of 0 is now. */
void pp_launch_note(const struct pp_launch *launch, long pid, uint64_t time_ns);

#endif
