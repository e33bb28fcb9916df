/*
 * What is left of a system call that a stop has cut short. A call that has moved some bytes is not
 * restarted: it returns their count, where without a signal it would have moved all.
 */
#ifndef PP_OUTSIDE_STOP_REMAINDER_H
#define PP_OUTSIDE_STOP_REMAINDER_H

#include "outside/stop/detour.h"

enum pp_remainder_state {
	PP_REMAINDER_ENDED,
	PP_REMAINDER_GOES_ON,
	PP_REMAINDER_SHORT,	     /* it goes on only if a signal was the cause */
	PP_REMAINDER_RAISED_SIGPIPE, /* ended, with a signal that the whole call would not raise */
};

/* NULL if `call` is complete, or is of a kind that may return less with no signal. */
struct pp_remainder *pp_remainder_new(pid_t tid, const struct pp_tracee_call *call);
void pp_remainder_free(struct pp_remainder *remainder);

/* The next call to make. It has the number of the first, so seccomp filters allow it. */
void pp_remainder_next(struct pp_remainder *remainder, uint64_t data_avma,
		       struct pp_detour_call *next_ret);

/* Take in the result of that call. */
enum pp_remainder_state pp_remainder_add(struct pp_remainder *remainder, int64_t result);

/* What the program's call returns if it ends now. */
int64_t pp_remainder_result(const struct pp_remainder *remainder);

#endif
