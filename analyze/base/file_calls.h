/* The tools' way to the kernel, for format/files/path_walk.h. */
#ifndef PP_ANALYZE_BASE_FILE_CALLS_H
#define PP_ANALYZE_BASE_FILE_CALLS_H

#include "format/files/path_walk.h"

extern const struct pp_file_calls pp_tool_file_calls;

/* Words for a value of errno, or for PP_EFOREIGN. */
const char *pp_file_error_text(int number);

/* Check the way to a folder, making what is missing with `mode` unless that is 0. Returns errno. */
int pp_folder_reach(const char *path, unsigned mode);

#endif
