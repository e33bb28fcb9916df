/*
 * exec and its forms, interposed. The recording is written out first, and the signal state becomes
 * what the host believes, since the next image inherits it.
 * Context: the program's threads, and the child of vfork.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_EXEC_H
#define PP_PRELOAD_HOST_PROCESS_EXEC_H

#include "preload/host/process/launch.h"

/* Makes the real call, with `launch->envp`, which may differ from what the host gave. */
typedef long pp_exec_call(const struct pp_launch *launch, const void *context);

/* Returns only if the call fails: with its result, and its errno. */
long pp_exec(struct pp_launch *launch, pp_exec_call *call, const void *context);

#endif
