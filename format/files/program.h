/*
 * What in a program's file keeps the loader from preloading the library. Needs no libc. Any bytes
 * may be given.
 */
#ifndef PP_FORMAT_FILES_PROGRAM_H
#define PP_FORMAT_FILES_PROGRAM_H

#include <sys/stat.h>

#include "format/stream/records.h"

/* The kernel's limits on a "#!" line, and on scripts that are run by scripts. */
enum { PP_SCRIPT_LINE_SIZE = 256, PP_MAX_SCRIPTS = 5 };

/*
 * Whether it is static, 32-bit or for musl. `start` is the file at `path`, or its first bytes; if
 * those are too few to tell, there is no obstacle.
 */
enum pp_obstacle pp_program_linking_obstacle(struct pp_bytes start, const char *path);

/*
 * Whether its mode changes the user or the group of a process with these real ids. The loader then
 * ignores the paths in LD_PRELOAD.
 */
enum pp_obstacle pp_program_mode_obstacle(const struct stat *status, uint32_t uid, uint32_t gid);

#endif
