/*
 * Keeping the binaries of a run while it is being recorded, since a script or a build may replace
 * or delete one long before the run ends. A thread looks at what the run's
 * files have gained, ten times a second at most, and holds no file open in between.
 */
#ifndef PP_ANALYZE_STORE_FOLLOW_H
#define PP_ANALYZE_STORE_FOLLOW_H

struct pp_follower;

/* The thread gets the caller's signal mask. If it cannot be made, nothing is kept until the end. */
struct pp_follower *pp_follower_start(const char *run);

/* Waits for a copy that is under way. `follower` may be NULL. */
void pp_follower_stop(struct pp_follower *follower);

#endif
