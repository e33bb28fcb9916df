/*
 * The names of another process's JIT code, from its perf map and jitdumps. They go into its
 * recording, and their ranges to its unwinder. Where a runtime has no names to give, a note says
 * what to do. Only the calls that take a timeout wait for the process.
 */
#ifndef PP_OUTSIDE_RUNTIMES_JIT_FOLLOWER_H
#define PP_OUTSIDE_RUNTIMES_JIT_FOLLOWER_H

#include "outside/runtimes/code_source.h"

/* For one image. `runtimes` has a bit for each enum pp_runtime_id that is wanted. Reads nothing. */
struct pp_jit_follower *pp_jit_follower_new(const struct pp_jit_client *client, uint32_t runtimes);

/* The image has an executable mapping of this file, as /proc or a perf event names it. It may be
 * told again. */
void pp_jit_follower_see_mapping(struct pp_jit_follower *follower, const char *path);

/*
 * Pass on what is new. Call it once the first mappings are seen, and then several times a second.
 * A runtime that has yet to list its code is awaited for up to `timeout_ms`.
 */
void pp_jit_follower_poll(struct pp_jit_follower *follower, int timeout_ms);

/*
 * Pass on the rest, and undo what was asked of the runtime. If the image `goes_on`, a runtime
 * that has yet to list its code is awaited for a moment.
 */
void pp_jit_follower_finish(struct pp_jit_follower *follower, bool goes_on);

#endif
