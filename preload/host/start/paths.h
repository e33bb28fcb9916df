/* Making paths absolute, for children that start in other folders. Context: the constructor. */
#ifndef PP_PRELOAD_HOST_START_PATHS_H
#define PP_PRELOAD_HOST_START_PATHS_H

#include "format/common.h"

/*
 * A lasting copy, since some programs write their title over the environment. NULL if that fails.
 */
const char *pp_path_absolute(const char *path);

/* Replace `*path`, which may be NULL, by such a copy; and its variable too, if it was relative. */
bool pp_path_pin(const char *variable, const char **path);

/* The same for this library's entry in LD_PRELOAD. Sets pp_process.library_path. */
void pp_path_pin_library(void);

#endif
