/*
 * setuid and its kin, interposed. libc changes the credentials of the threads that it knows, and
 * the sampler is told to make the same change. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_SANDBOX_CREDENTIALS_H
#define PP_PRELOAD_HOST_SANDBOX_CREDENTIALS_H

/* After a direct system call has succeeded: follow it, if it changed the rights of the model. */
void pp_credentials_follow_call(long number, const long *arguments);

#endif
