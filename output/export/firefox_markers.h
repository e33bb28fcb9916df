/* The markers of a Firefox profile: collections, their pauses, and compilations. */
#ifndef PP_OUTPUT_EXPORT_FIREFOX_MARKERS_H
#define PP_OUTPUT_EXPORT_FIREFOX_MARKERS_H

#include "analyze/stats/gc_stats.h"
#include "analyze/stats/jit_stats.h"
#include "output/export/firefox_tables.h"

enum pp_marker_kind { PP_MARKER_COLLECTION, PP_MARKER_PAUSE, PP_MARKER_COMPILATION };

struct pp_firefox_marker {
	enum pp_marker_kind kind;
	uint32_t process, tid; /* the thread's id may be 0 */
	uint64_t start_ns;
	int64_t duration_ns; /* or PP_UNKNOWN */
	const void *event;   /* in the statistics, of the type that the kind says */
};

/* All of them, as struct pp_firefox_marker, by start. */
GArray *pp_firefox_markers(const struct pp_gc_stats *gc, const struct pp_jit_stats *jit);

/* A new array for `meta.markerSchema`. */
json_t *pp_firefox_marker_schema(void);

/* Write a thread's table of them as a member of an object, after a comma. */
void pp_firefox_write_markers(const struct pp_profile *profile, const GPtrArray *markers,
			      struct pp_firefox_tables *tables, FILE *out);

/* A time of day as the format has it, in milliseconds from the start of the recording. */
static inline double pp_firefox_time(const struct pp_profile *profile, uint64_t time_ns)
{
	return (double)(time_ns - MIN(time_ns, profile->origin_ns)) / 1e6;
}

#endif
