/*
 * A program may ask whether it has a function, by dlsym or a weak reference, and must get the same
 * answer as ever. So our export of one that the process lacks is left only to references that name
 * its version. Those come from objects that bring the real one along. Context: the constructor.
 */
#ifndef PP_PRELOAD_HOST_LIBC_WITHDRAW_H
#define PP_PRELOAD_HOST_LIBC_WITHDRAW_H

void pp_withdraw_missing_functions(void);

#endif
