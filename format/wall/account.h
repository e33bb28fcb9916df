/*
 * The division of a thread's time in wall mode. Pure functions of the readings that they are given.
 *
 *	elapsed = on a CPU + waiting for a CPU + blocked
 *
 * The first is the thread's CPU clock, and its own samples cover it. The second is the scheduler's
 * run delay. The third is what is left, but the scheduler adds a wait to the delay only as it ends.
 * So for a thread on a run queue, the time since it last ran is not counted as blocked, and a later
 * reading settles it. What no reading settles is unknown.
 *
 * For the last two the account knows how much has been written to samples, and so what is pending.
 */
#ifndef PP_FORMAT_WALL_ACCOUNT_H
#define PP_FORMAT_WALL_ACCOUNT_H

#include "format/common.h"

/* By how much `amount` is above `part`, or 0. Readings of two clocks may disagree a little. */
static inline uint64_t pp_excess(uint64_t amount, uint64_t part)
{
	return amount - PP_MIN(amount, part);
}

enum pp_wall_position {
	PP_WALL_BLOCKED,
	PP_WALL_ON_CPU,
	PP_WALL_QUEUED, /* on a run queue */
};

/* The time is read first and the delay last, so a slow reading never adds to the blocked time. */
struct pp_wall_reading {
	uint64_t time_ns;
	uint64_t cpu_ns;   /* the thread's CPU clock */
	uint64_t delay_ns; /* its run delay so far, without a wait for a CPU that still goes on */
	uint64_t slices;   /* how often it has got a CPU; 0 if this and the delay are unknown */
	uint64_t ran_ns;   /* a time at which it is known to have been on a CPU, or 0 */
	enum pp_wall_position position;
};

/* A wait that has an open sample. */
struct pp_wall_wait {
	uint64_t since_ns, weight_ns; /* that sample, as it was written */
	uint64_t delay_ns, slices;    /* at that time */
	uint64_t still_ns;	      /* the last reading at which the thread had not run since */
	uint64_t queued_ns;	      /* the delay that had been added by then */
};

/* Amounts count from the first reading. */
struct pp_wall_account {
	struct pp_wall_reading first, latest;
	uint64_t blocked_ns; /* the least that it can have been */
	uint64_t written_blocked_ns, written_runnable_ns;
	/* The delay that the handler can no longer place, and the reading that is next to count. */
	uint64_t ripe_delay_ns, ripening_delay_ns, ripening_cpu_ns;
	struct pp_wall_wait wait;
	bool is_waiting;
};

/* How a wait ended: its sample grew, and then the thread waited for a CPU on the same stack. */
struct pp_wall_ending {
	uint64_t growth_ns, runnable_ns;
	bool goes_on; /* only the sample has ended: the thread is still in the same wait */
};

struct pp_wall_account pp_wall_account_from(struct pp_wall_reading first);

/*
 * Take in a reading. An unknown delay is estimated: if the thread was not blocked at this reading
 * nor at the one before, all its time off the CPU between them counts as waiting for one.
 */
void pp_wall_account_read(struct pp_wall_account *account, struct pp_wall_reading reading);

/* Take in that the thread is still blocked, and has not run. */
void pp_wall_account_idle(struct pp_wall_account *account, uint64_t time_ns);

/*
 * Take in the thread's end, when its delay can no longer be read. `awake_wait_ns` is its own count
 * of the time off the CPU since it last slept. A wait goes on for `gap_ns` at most after the latest
 * reading, which is the time that this reading stood for.
 */
void pp_wall_account_end(struct pp_wall_account *account, uint64_t time_ns, uint64_t cpu_ns,
			 uint64_t awake_wait_ns, uint64_t gap_ns);

/* The handler has written samples of this much more waiting for a CPU. */
static inline void pp_wall_account_placed(struct pp_wall_account *account, uint64_t runnable_ns)
{
	account->written_runnable_ns += runnable_ns;
}

/*
 * If at least `least_ns` are pending, these count all of that as written and return it; else 0.
 * Waiting for a CPU is held back while the handler may yet place it, unless `is_last`. The rest is
 * all time off the CPU that has not been written.
 */
uint64_t pp_wall_take_blocked(struct pp_wall_account *account, uint64_t least_ns);
uint64_t pp_wall_take_runnable(struct pp_wall_account *account, uint64_t least_ns, bool is_last);
uint64_t pp_wall_take_rest(struct pp_wall_account *account, uint64_t least_ns);

/*
 * The latest reading found the thread blocked. Returns the weight that its open sample starts with.
 */
uint64_t pp_wall_open_wait(struct pp_wall_account *account);

/*
 * End the open sample by the latest reading. If that found the thread blocked again, the blocked
 * time since the reading before could be either wait's, and each gets half.
 */
struct pp_wall_ending pp_wall_close_wait(struct pp_wall_account *account, bool is_blocked_again);

enum {
	/*
	 * A wait, or a stretch with none, is observed again after a sixteenth of its age, which
	 * bounds the error at its end.
	 */
	PP_WALL_AGE_DIVISOR = 16,
	/* Blocked time that this many observations have all missed is written as unknown. */
	PP_WALL_MISSED_OBSERVATIONS = 8,
};

#define PP_WALL_LONGEST_GAP_NS (130 * PP_MS_NS)

/*
 * The gap to the next observation of a thread that has been in one wait, or in none, for `age_ns`.
 * It is the interval times a power of two, so that idle threads can fall due together.
 */
uint64_t pp_wall_gap_ns(uint64_t interval_ns, uint64_t age_ns, bool is_waiting, uint32_t threads);

#endif
