/* Files by build id from the servers in DEBUGINFOD_URLS, through elfutils' client and its cache. */
#ifndef PP_SYMBOLIZE_DEBUGINFOD_H
#define PP_SYMBOLIZE_DEBUGINFOD_H

#include <stdbool.h>

struct pp_debuginfod;

bool pp_debuginfod_is_wanted(void);

/* NULL if the client library is not installed. */
struct pp_debuginfod *pp_debuginfod_create(void);
void pp_debuginfod_destroy(struct pp_debuginfod *debuginfod);

/* The path of a copy of the debug file, or else of the binary; or NULL. Release it with free. */
char *pp_debuginfod_fetch(struct pp_debuginfod *debuginfod, const char *build_id, bool debug_file);

#endif
