/* For each contended lock: who waited for it and where, and what its holders were doing. */
#ifndef PP_ANALYZE_STATS_LOCK_STATS_H
#define PP_ANALYZE_STATS_LOCK_STATS_H

#include "analyze/model/profile.h"

/* Holders are told apart by this many of the program's innermost functions. */
enum { PP_HOLDER_DEPTH = 3 };

/* A part of the waiting for one lock. */
struct pp_lock_share {
	uint32_t frame;	 /* the program's own innermost, or a label for no holder; or PP_NONE */
	uint32_t callee; /* of a holder: the library's function that it was in, or PP_NONE */
	uint32_t stack;	 /* of a holder: the one that weighs most */
	uint64_t weight_ns;
	uint64_t activity_ns[PP_ACTIVITIES]; /* of a holder */
	GArray *threads;		     /* uint32_t, rising; empty for no holder */
};

struct pp_lock_totals {
	uint32_t lock;
	uint64_t waited_ns, longest_ns;
	uint64_t unknown_ns; /* with no stack of a holder */
	uint64_t waits;	     /* that were seen: short ones are only sampled */
	uint32_t thread_count;
	GArray *waiters, *holders; /* struct pp_lock_share, heaviest first */
};

/* A new array of struct pp_lock_totals, heaviest first. It needs the option `wants_locks`. */
GArray *pp_lock_stats_find(const struct pp_profile *profile);

#endif
