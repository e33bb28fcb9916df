/* Where libpreprof.so is, and how it gets into LD_PRELOAD. scripts/preprof-run does the same. */
#ifndef PP_CLI_LAUNCH_LIBRARY_H
#define PP_CLI_LAUNCH_LIBRARY_H

#include <glib.h>
#include <stdbool.h>

/*
 * Put the library that belongs to this command into LD_PRELOAD, in place of any other: at the end,
 * or if the variables ask for the heap, libpreprof-heap.so at the start.
 */
bool pp_library_preload(GError **error);

#endif
