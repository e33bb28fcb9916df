/* Telling from /proc whether the library records a process, or is about to. */
#ifndef PP_CLI_ATTACH_LIBRARY_SIGNS_H
#define PP_CLI_ATTACH_LIBRARY_SIGNS_H

#include <stdbool.h>
#include <sys/types.h>

/* The id of the library's thread in the process, or 0. */
pid_t pp_library_find_sampler(pid_t pid);

bool pp_library_sampler_lives(pid_t pid, pid_t sampler);

/* Whether it has a file of a recording open. */
bool pp_library_sampler_writes(pid_t pid, pid_t sampler);

enum pp_library_prospect {
	PP_LIBRARY_ABSENT,   /* it will not start in this image */
	PP_LIBRARY_EXPECTED, /* the loader is to load it */
	PP_LIBRARY_LOADED,
};

/* For a process that is not in the middle of an exec. */
enum pp_library_prospect pp_library_prospect_of(pid_t pid, bool has_exec);

#endif
