/* Following the host into a Landlock domain. Context: the program's threads. */
#ifndef PP_PRELOAD_HOST_SANDBOX_LANDLOCK_H
#define PP_PRELOAD_HOST_SANDBOX_LANDLOCK_H

/* After landlock_restrict_self has succeeded. */
void pp_landlock_follow(int ruleset_fd, unsigned flags);

#endif
