/* Files by build id from the servers in DEBUGINFOD_URLS, through elfutils' client and its cache. */
#ifndef PP_SYMBOLIZE_DEBUGINFOD_H
#define PP_SYMBOLIZE_DEBUGINFOD_H

#include <stdbool.h>

struct pp_debuginfod;

/* Whether DEBUGINFOD_URLS names a server. */
bool pp_debuginfod_is_wanted(void);

/* NULL if the client library is not installed. */
struct pp_debuginfod *pp_debuginfod_create(void);
void pp_debuginfod_destroy(struct pp_debuginfod *debuginfod);

/*
 * Download the debug file if `debug_file`, or else the binary. Returns its path in the client's
 * cache, to be released with free, or NULL.
 */
char *pp_debuginfod_fetch(struct pp_debuginfod *debuginfod, const char *build_id, bool debug_file);

#endif
