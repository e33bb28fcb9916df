/*
 * Binaries are read through mappings, and one that is cut short meanwhile raises SIGBUS. Between
 * these two calls, what is missing reads as zeros instead. For one thread.
 */
#ifndef PP_OUTSIDE_SPACE_TRUNCATION_H
#define PP_OUTSIDE_SPACE_TRUNCATION_H

void pp_truncation_guard_begin(void);

/* A SIGBUS that a process has sent meanwhile is raised again. */
void pp_truncation_guard_end(void);

#endif
