/*
 * Saying why the program runs unprofiled: the only output of the library's on stderr. Children are
 * then left alone, so that a tree of processes complains once. Context: the constructor.
 */
#ifndef PP_PRELOAD_HOST_START_COMPLAIN_H
#define PP_PRELOAD_HOST_START_COMPLAIN_H

void pp_complain_of_setting(const char *variable, const char *expected, const char *value);

/* `error` is a negative errno. */
void pp_complain_of_path(const char *path, long error);

#endif
