/* How the kernel and the loader will start a program, and so whether a library can be preloaded. */
#ifndef PP_CLI_LAUNCH_PRELOADABLE_H
#define PP_CLI_LAUNCH_PRELOADABLE_H

#include "format/stream/records.h"

/*
 * Check `program`, which is looked for in PATH as execvp would. For a script its interpreter is
 * checked, also through env. `*interpreter_ret` is then the interpreter's path, to be freed with
 * g_free; otherwise NULL.
 */
enum pp_obstacle pp_obstacle_of(const char *program, char **interpreter_ret);

#endif
