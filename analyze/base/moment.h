/* A point in a recording, as --from and --to name it. */
#ifndef PP_ANALYZE_BASE_MOMENT_H
#define PP_ANALYZE_BASE_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Nanoseconds since 1970 for `text`, in a recording that runs from `start_ns` to `end_ns`:
 * "2.5s" or "3m" from its start, "-10s" from its end, a time of day such as "14:03:22.5" on the
 * day that puts it nearest to the recording, or an ISO 8601 date and time. Times are local unless
 * they name a zone. Returns false if `text` is none of these.
 */
bool pp_moment_parse(const char *text, uint64_t start_ns, uint64_t end_ns, uint64_t *time_ns_ret);

#endif
