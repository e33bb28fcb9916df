/* Blocked time, by the system call and by who asked for it. */
#ifndef PP_ANALYZE_STATS_WAITS_H
#define PP_ANALYZE_STATS_WAITS_H

#include "analyze/stats/totals.h"

/*
 * The leaf of a blocked stack is some wrapper deep in a library. What tells waits apart is the
 * function by which the thread entered that library, such as pthread_join, and the program's own
 * function that called it, through whatever wrappers of C++'s or Rust's standard library. Where
 * frames are left out, the first is named all the same, and the second is the nearest that stays.
 */
struct pp_wait_site {
	uint32_t syscall; /* or PP_NONE: a page fault, a stop, or not known */
	uint16_t machine; /* whose number that is; EM_NONE without one */
	uint32_t function;
	uint32_t caller; /* or PP_NONE */
	struct pp_amount amount;
};

/* A new array of struct pp_wait_site, heaviest first. */
GArray *pp_waits_find(const struct pp_profile *profile);

#endif
