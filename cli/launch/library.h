/* Where libpreprof.so is, and how it gets into LD_PRELOAD. scripts/preprof-run does the same. */
#ifndef PP_CLI_LAUNCH_LIBRARY_H
#define PP_CLI_LAUNCH_LIBRARY_H

#include <glib.h>
#include <stdbool.h>

/* Put the library that belongs to this command at the end of LD_PRELOAD, in place of any other. */
bool pp_library_preload(GError **error);

#endif
