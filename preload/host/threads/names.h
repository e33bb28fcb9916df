/* The whole of a name that the kernel cuts short. Context: the program's threads. */
#ifndef PP_PRELOAD_HOST_THREADS_NAMES_H
#define PP_PRELOAD_HOST_THREADS_NAMES_H

/* After PR_SET_NAME has succeeded with this argument. */
void pp_names_keep_whole(const char *given);

#endif
