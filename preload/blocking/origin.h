/*
 * Whether this process sees the files that the readers of its run will; see format/files/origin.h.
 * Context: the constructor and the sampler.
 */
#ifndef PP_PRELOAD_BLOCKING_ORIGIN_H
#define PP_PRELOAD_BLOCKING_ORIGIN_H

#include "format/common.h"

enum { PP_ORIGIN_TEXT_SIZE = 72 };

/* The variable's value for a run that begins here and now. */
void pp_origin_describe(char text_ret[PP_ORIGIN_TEXT_SIZE]);

/* Once for each exec, with the variable's value. */
void pp_origin_set(const char *text);

/* When the run began, since 1970. */
uint64_t pp_origin_time_ns(void);

/*
 * Whether the process has the origin's root directory and mounts; and whether it had at its exec.
 */
bool pp_origin_is_here(void);
bool pp_origin_was_here(void);

/* Whether the path by which this file was just opened leads to it at the origin too. */
bool pp_origin_shares(long fd);

#endif
