/*
 * fork, clone and their forms, interposed. A child that has its own memory gets its own sampler and
 * file. Context: the program's threads, and their new children.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_FORK_H
#define PP_PRELOAD_HOST_PROCESS_FORK_H

#include <stdbool.h>

/* After a call that was to make a process with these clone flags: on both sides. */
void pp_fork_follow(long result, unsigned long flags);

/*
 * Set around a call that starts a program. In an old glibc those fork, and then call an exec that
 * cannot be interposed, so the child is not recorded until it has.
 */
extern __thread bool pp_fork_is_for_exec;

#endif
