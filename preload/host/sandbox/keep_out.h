/*
 * Keeping the library out of the programs that this process executes, where they could not live
 * with it and could not find that out. Context: the program's threads, and the child of vfork.
 */
#ifndef PP_PRELOAD_HOST_SANDBOX_KEEP_OUT_H
#define PP_PRELOAD_HOST_SANDBOX_KEEP_OUT_H

#include <stddef.h>

#include "format/common.h"

/* From now on, for this process and its descendants. Not in a vfork child. */
void pp_keep_out_of_descendants(void);

/* For what the calling process itself executes. */
void pp_keep_out_of_next_image(void);

/* How many entries pp_keep_out_environment needs in `room`. */
size_t pp_keep_out_size(char *const *envp);

/* `envp`; or a copy in `room` that keeps the library out. */
char *const *pp_keep_out_environment(char *const *envp, char **room, size_t count);

#endif
