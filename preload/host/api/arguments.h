/* What callers of include/preprof.h pass to the library. Async-signal-safe. */
#ifndef PP_PRELOAD_HOST_API_ARGUMENTS_H
#define PP_PRELOAD_HOST_API_ARGUMENTS_H

#define PREPROF_DISABLE /* the types alone */
#include <preprof.h>

#include "format/common.h"
#include "format/cursor.h"

/* A caller's structure, of whatever version, as ours. False if `given` is NULL. */
bool pp_api_take(void *own_ret, size_t own_size, const void *given, size_t given_size);

/* A caller's string, which may be NULL, cut to 4 KB. */
struct pp_bytes pp_api_text(const char *text);

#endif
