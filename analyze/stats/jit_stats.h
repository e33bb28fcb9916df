/*
 * What compiling cost, for the processes, threads and time that a profile's filters chose.
 *
 * Every int64_t may be PP_UNKNOWN, and an unknown string is "". Times of day are on the profile's
 * clock. Strings live as long as the statistics, which must not outlive their profile.
 */
#ifndef PP_ANALYZE_STATS_JIT_STATS_H
#define PP_ANALYZE_STATS_JIT_STATS_H

#include "analyze/base/tally.h"
#include "analyze/passes/filter.h"

struct pp_compilation {
	uint32_t process;
	uint32_t tid; /* or 0 */
	const char *name, *module, *tier;
	enum pp_compiled_in compiled_in;
	uint64_t start_ns; /* its end, if `compile_ns` is unknown */
	int64_t compile_ns, il_bytes, native_bytes;
};

struct pp_inlining {
	uint32_t process;
	bool failed;
	const char *method; /* that was being compiled */
	const char *caller, *callee, *reason;
};

struct pp_jit_stats {
	GArray *methods;   /* struct pp_compilation, by start */
	GArray *inlinings; /* struct pp_inlining */

	int64_t compile_ns, foreground_ns, background_ns, il_bytes, native_bytes;
	int64_t inlined, not_inlined;
	uint32_t processes; /* that report compilations */

	struct pp_tally tiers, modules; /* methods, native bytes and compile time */
	struct pp_tally refusals;	/* why calls were not inlined */

	uint64_t lost_events;
	GStringChunk *texts; /* private */
};

/* `filter` chooses methods by their names. It may be NULL, for all. */
struct pp_jit_stats *pp_jit_stats_create(const struct pp_profile *profile,
					 const struct pp_filter *filter);
void pp_jit_stats_destroy(struct pp_jit_stats *stats);
typedef struct pp_jit_stats pp_jit_stats;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_jit_stats, pp_jit_stats_destroy)

/* "foreground", "background" or "". */
const char *pp_compiled_in_name(enum pp_compiled_in where);

#endif
