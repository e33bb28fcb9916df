/* Taking the state and the stack of each thread of a running process, in bounded time. */
#ifndef PP_CLI_ATTACH_SNAPSHOT_H
#define PP_CLI_ATTACH_SNAPSHOT_H

#include "analyze/model/load_options.h"
#include "analyze/stats/dump.h"

/*
 * The stacks are read from outside. If that leaves gaps and the process has the library, it is
 * captured for a moment as well. Call it while this process has one thread.
 */
struct pp_dump *pp_snapshot_take(pid_t pid, const struct pp_load_options *options, GError **error);

#endif
