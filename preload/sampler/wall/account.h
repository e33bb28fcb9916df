/*
 * The division of a thread's time in wall mode. Pure functions of the readings that they are given.
 *
 *	elapsed = on a CPU + waiting for a CPU + blocked
 *
 * The first is the thread's CPU clock, and its own samples cover it. The second is the scheduler's
 * run delay. The third is what is left. For the last two the account knows how much has been
 * written to samples, and so how much is pending.
 */
#ifndef PP_PRELOAD_SAMPLER_WALL_ACCOUNT_H
#define PP_PRELOAD_SAMPLER_WALL_ACCOUNT_H

#include "preload/signal_safe/pure/common.h"

struct pp_wall_reading {
	uint64_t time_ns;
	uint64_t cpu_ns;   /* the thread's CPU clock */
	uint64_t delay_ns; /* its run delay so far, without a wait for a CPU that still goes on */
};

struct pp_wall_account {
	struct pp_wall_reading first, latest;
	uint64_t written_blocked_ns, written_runnable_ns;
	uint64_t wait_since_ns, wait_weight_ns; /* the open sample, as it was written */
	bool is_waiting;			/* there is such a sample */
	bool was_running;			/* or runnable, at the latest reading */
};

static inline struct pp_wall_account pp_wall_account_from(struct pp_wall_reading first)
{
	return (struct pp_wall_account){ .first = first, .latest = first };
}

/*
 * Take in a reading. Without `has_delay` the delay is estimated: if the thread was running at this
 * reading and the one before, all its time off the CPU between them counts as waiting for one.
 */
void pp_wall_account_read(struct pp_wall_account *account, struct pp_wall_reading reading,
			  bool has_delay, bool is_running);

/* May be negative, since the scheduler adds a wait for a CPU to the delay only when it ends. */
int64_t pp_wall_pending_blocked_ns(const struct pp_wall_account *account);

/* If at least `least_ns` are pending, count all of them as written and return them; else 0. */
uint64_t pp_wall_take_blocked(struct pp_wall_account *account, uint64_t least_ns);
uint64_t pp_wall_take_runnable(struct pp_wall_account *account, uint64_t least_ns);

/*
 * The latest reading found the thread blocked. Returns the weight that its open sample starts with.
 */
uint64_t pp_wall_open_wait(struct pp_wall_account *account);

/*
 * The wait ended after `seen_ns` and before the latest reading. Returns by how much its sample has
 * grown. If that reading found the thread blocked again, the blocked time since `seen_ns` could be
 * either wait's, and each gets half.
 */
uint64_t pp_wall_close_wait(struct pp_wall_account *account, uint64_t seen_ns,
			    bool is_blocked_again);

#endif
