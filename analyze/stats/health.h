/* How far a profile can be trusted: what was sampled, and all that was lost, cut or left out. */
#ifndef PP_ANALYZE_STATS_HEALTH_H
#define PP_ANALYZE_STATS_HEALTH_H

#include "analyze/stats/totals.h"

/* A module that lacks symbols, and the samples that have an unnamed frame in it. */
struct pp_unnamed {
	uint32_t module; /* or PP_NONE, for code in no known file */
	struct pp_amount amount;
	struct pp_amount self; /* those of them in which it is the innermost */
};

struct pp_health {
	struct pp_split split;
	struct pp_amount stops[PP_STOP_UNSEEN + 1]; /* by why the stack ends */
	struct pp_amount unplaced; /* waiting for a CPU, at places that are not known */
	struct pp_amount unread;   /* with frames of an interpreter that could not be read */
	const char *engine;	   /* what ran: "perf", "timer", "runtime" or "outside" */
	uint32_t threads;	   /* that have samples */

	/* These are of the selected processes, over the whole recording. */
	uint32_t images, processes, unprofiled, unfinished;
	bool is_complete; /* every recording has its ending, and none is damaged */
	bool lacks_early_pieces;
	uint64_t counters[PP_COUNTERS];
	/*
	 * The parts of the lost samples that are due to sudden ends and to damage. Their time is
	 * from the kernel's count, and their number is worked out from that.
	 */
	struct pp_amount unwritten, damaged;
	uint64_t cpu_ns;	    /* that profiled programs used, by the kernel's count */
	uint64_t sampled_cpu_ns;    /* that their running samples stand for */
	bool has_outside;	    /* something was sampled from outside */
	uint64_t recorder_cpu_ns;   /* the part of `sampler_cpu_ns` that went into that */
	uint64_t unprofiled_cpu_ns; /* that the others are known to have used */
	uint64_t unseen_cpu_ns;	    /* in loading and ending profiled children */
	uint64_t sampler_cpu_ns;

	GArray *unnamed; /* struct pp_unnamed, by self weight, heaviest first */
};

struct pp_health *pp_health_create(const struct pp_profile *profile);
void pp_health_destroy(struct pp_health *health);
typedef struct pp_health pp_health;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_health, pp_health_destroy)

#endif
