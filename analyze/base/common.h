/* Small definitions that every folder of analyze/ and output/ uses. */
#ifndef PP_ANALYZE_BASE_COMMON_H
#define PP_ANALYZE_BASE_COMMON_H

#include <glib.h>
#include <stdint.h>

/* An index that refers to nothing. */
#define PP_NONE UINT32_MAX

/* A time that never comes. */
#define PP_FOREVER UINT64_MAX

/* -1, 0 or 1, for comparison functions. */
#define PP_COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

/* The domain of errors in reading. Each message names the thing, the cause and what to do. */
#define PP_READ_ERROR g_quark_from_static_string("pp-read-error")

/* Called now and then during a long step of the work. `total` is 0 if its length is unknown. */
typedef void pp_progress(const char *step, uint64_t done, uint64_t total);

#endif
