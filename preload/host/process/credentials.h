/*
 * setuid and its kin, interposed. The kernel keeps credentials for each thread, and libc changes
 * those of the threads that it knows. The sampler must have no right that the host has given up, so
 * it is told to make the same change. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_PROCESS_CREDENTIALS_H
#define PP_PRELOAD_HOST_PROCESS_CREDENTIALS_H

/* After a direct system call has succeeded: follow it, if it changed this thread's rights. */
void pp_credentials_follow_call(long number, const long *arguments);

#endif
