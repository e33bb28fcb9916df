/*
 * What compiling cost, for the processes, threads and time that a profile's filters chose. A
 * compilation that overlaps that time counts, but sums of time have only the part within it.
 *
 * Every int64_t may be PP_UNKNOWN, and an unknown string is "". Times of day are on the profile's
 * clock. Strings live as long as the statistics, which must not outlive their profile.
 */
#ifndef PP_ANALYZE_STATS_JIT_STATS_H
#define PP_ANALYZE_STATS_JIT_STATS_H

#include "analyze/base/tally.h"
#include "analyze/model/profile.h"
#include "analyze/runtimes/jit_events.h"

struct pp_jit_stats {
	GArray *methods;   /* struct pp_compilation, by start */
	GArray *inlinings; /* struct pp_inlining */

	int64_t compile_ns, foreground_ns, background_ns, multicore_ns, il_bytes, native_bytes;
	uint64_t multicore_methods;
	int64_t inlined, not_inlined;
	uint32_t processes; /* that report compilations */

	struct pp_tally tiers, modules; /* methods, native bytes and compile time */
	struct pp_tally refusals;	/* why calls were not inlined */

	uint64_t lost_events;
	GStringChunk *texts; /* private */
};

typedef bool pp_name_test(const char *name, const void *context);

/* Only the methods whose names `is_wanted` accepts count. It may be NULL, for all. */
struct pp_jit_stats *pp_jit_stats_create(const struct pp_profile *profile, pp_name_test *is_wanted,
					 const void *context);
void pp_jit_stats_destroy(struct pp_jit_stats *stats);
typedef struct pp_jit_stats pp_jit_stats;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_jit_stats, pp_jit_stats_destroy)

/* "foreground", "background", "multicore" or "". */
const char *pp_compiled_in_name(enum pp_compiled_in where);

#endif
