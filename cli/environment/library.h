/* Where libpreprof.so is, and how it gets into LD_PRELOAD. */
#ifndef PP_CLI_ENVIRONMENT_LIBRARY_H
#define PP_CLI_ENVIRONMENT_LIBRARY_H

#include <limits.h>
#include <stdbool.h>

enum { PP_LIBRARY_ERROR_SIZE = PATH_MAX + 256 };

/*
 * Put the library that belongs to this command into LD_PRELOAD, in place of any other: at the end,
 * or if the variables ask for the heap, libpreprof-heap.so at the start. On failure `error_ret` has
 * a sentence.
 */
bool pp_library_preload(char error_ret[PP_LIBRARY_ERROR_SIZE]);

#endif
