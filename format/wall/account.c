#include "format/wall/account.h"

/* A thread that has used this much CPU time since a wait has left the handler that followed it. */
#define RIPENING_CPU_NS (PP_MS_NS / 4)

/* Among this many threads, waits are left alone for longer. */
enum { MANY_THREADS = 256, MANY_AGE_DIVISOR = 2 };

#define LONGEST_MANY_GAP_NS (260 * PP_MS_NS)
#define LONGEST_BUSY_GAP_NS (9 * PP_MS_NS)

struct pp_wall_account pp_wall_account_from(struct pp_wall_reading first)
{
	return (struct pp_wall_account){ .first = first,
					 .latest = first,
					 .ripening_cpu_ns = first.cpu_ns };
}

static uint64_t off_cpu_ns(const struct pp_wall_reading *from, uint64_t time_ns, uint64_t cpu_ns)
{
	return pp_excess(pp_excess(time_ns, from->time_ns), cpu_ns - from->cpu_ns);
}

static uint64_t runnable_ns(const struct pp_wall_account *account)
{
	return account->latest.delay_ns - account->first.delay_ns;
}

/* The blocked time, if the latest reading's delay lacks no wait that began before `time_ns`. */
static uint64_t blocked_until(const struct pp_wall_account *account, uint64_t time_ns)
{
	return pp_excess(off_cpu_ns(&account->first, time_ns, account->latest.cpu_ns),
			 runnable_ns(account));
}

/* A time before which the thread's present wait for a CPU, if any, cannot have begun; or 0. */
static uint64_t settled_ns(const struct pp_wall_reading *before, const struct pp_wall_reading *now)
{
	if (now->position != PP_WALL_QUEUED)
		return now->time_ns;
	if (now->cpu_ns == before->cpu_ns)
		return 0;
	uint64_t earliest_ns = before->time_ns + (now->cpu_ns - before->cpu_ns);

	/* A later run is not in this reading's clock, nor the wait before it in the delay. */
	return PP_MIN(PP_MAX(earliest_ns, now->ran_ns <= now->time_ns ? now->ran_ns : 0),
		      now->time_ns);
}

static void ripen(struct pp_wall_account *account)
{
	const struct pp_wall_reading *now = &account->latest;
	bool is_blocked = now->position == PP_WALL_BLOCKED;

	if (!is_blocked && now->cpu_ns < account->ripening_cpu_ns + RIPENING_CPU_NS)
		return;
	account->ripe_delay_ns = is_blocked ? runnable_ns(account) : account->ripening_delay_ns;
	account->ripening_delay_ns = runnable_ns(account);
	account->ripening_cpu_ns = now->cpu_ns;
}

void pp_wall_account_read(struct pp_wall_account *account, struct pp_wall_reading reading)
{
	const struct pp_wall_reading before = account->latest;
	bool has_run = reading.cpu_ns != before.cpu_ns;
	bool was_awake = before.position != PP_WALL_BLOCKED && reading.position != PP_WALL_BLOCKED;
	uint64_t least_delay_ns = before.delay_ns;

	/* A thread cannot go to sleep without running. */
	if (was_awake && ((before.position == PP_WALL_QUEUED && !has_run) || reading.slices == 0))
		least_delay_ns += off_cpu_ns(&before, reading.time_ns, reading.cpu_ns);
	reading.delay_ns = PP_MAX(reading.delay_ns, least_delay_ns);
	account->latest = reading;

	uint64_t blocked_ns = blocked_until(account, settled_ns(&before, &reading));
	uint64_t most_ns = blocked_until(account, reading.time_ns);

	/* It falls if a thread that was taken to be idle had been woken. */
	account->blocked_ns = PP_MIN(PP_MAX(account->blocked_ns, blocked_ns), most_ns);
	ripen(account);
	if (account->is_waiting && !has_run) {
		account->wait.still_ns = reading.time_ns;
		account->wait.queued_ns = pp_excess(least_delay_ns, account->wait.delay_ns);
	}
}

void pp_wall_account_idle(struct pp_wall_account *account, uint64_t time_ns)
{
	struct pp_wall_reading reading = account->latest;

	reading.time_ns = time_ns;
	pp_wall_account_read(account, reading);
}

void pp_wall_account_end(struct pp_wall_account *account, uint64_t time_ns, uint64_t cpu_ns,
			 uint64_t awake_wait_ns, uint64_t gap_ns)
{
	struct pp_wall_reading *latest = &account->latest;
	uint64_t sleep_ns = pp_excess(off_cpu_ns(latest, time_ns, cpu_ns), awake_wait_ns);

	if (account->is_waiting && latest->position == PP_WALL_BLOCKED)
		pp_wall_account_idle(account, latest->time_ns + PP_MIN(sleep_ns, gap_ns));
	latest->time_ns = time_ns;
	latest->cpu_ns = cpu_ns;
	latest->slices = 0;

	uint64_t unsettled_ns = pp_excess(blocked_until(account, time_ns), account->blocked_ns);

	latest->delay_ns += PP_MIN(awake_wait_ns, unsettled_ns);
}

static uint64_t unwritten_ns(const struct pp_wall_account *account)
{
	return pp_excess(
		off_cpu_ns(&account->first, account->latest.time_ns, account->latest.cpu_ns),
		account->written_blocked_ns + account->written_runnable_ns);
}

/* Whatever the scheduler says, no more is written than has passed. */
static uint64_t pending_ns(const struct pp_wall_account *account, uint64_t total_ns,
			   uint64_t written_ns)
{
	uint64_t most_ns = unwritten_ns(account);

	return PP_MIN(pp_excess(total_ns, written_ns), most_ns);
}

static uint64_t take(uint64_t amount_ns, uint64_t least_ns, uint64_t *written_ns)
{
	if (amount_ns < least_ns)
		return 0;
	*written_ns += amount_ns;
	return amount_ns;
}

uint64_t pp_wall_take_blocked(struct pp_wall_account *account, uint64_t least_ns)
{
	return take(pending_ns(account, account->blocked_ns, account->written_blocked_ns), least_ns,
		    &account->written_blocked_ns);
}

uint64_t pp_wall_take_runnable(struct pp_wall_account *account, uint64_t least_ns, bool is_last)
{
	uint64_t total_ns = is_last ? runnable_ns(account) : account->ripe_delay_ns;

	return take(pending_ns(account, total_ns, account->written_runnable_ns), least_ns,
		    &account->written_runnable_ns);
}

uint64_t pp_wall_take_rest(struct pp_wall_account *account, uint64_t least_ns)
{
	return take(unwritten_ns(account), least_ns, &account->written_blocked_ns);
}

uint64_t pp_wall_open_wait(struct pp_wall_account *account)
{
	const struct pp_wall_reading *now = &account->latest;

	account->is_waiting = true;
	account->wait = (struct pp_wall_wait){ .since_ns = now->time_ns,
					       .weight_ns = pp_wall_take_blocked(account, 0),
					       .delay_ns = now->delay_ns,
					       .slices = now->slices,
					       .still_ns = now->time_ns };
	return account->wait.weight_ns;
}

/*
 * How long the thread is known to have waited for a CPU after it was woken. If it has had a CPU
 * only once since, that is all of the new delay. Otherwise it is the time for which its clock stood
 * still and it cannot have been blocked.
 */
static uint64_t wake_delay_ns(const struct pp_wall_account *account)
{
	const struct pp_wall_wait *wait = &account->wait;
	uint64_t new_delay_ns = account->latest.delay_ns - wait->delay_ns;
	uint64_t most_blocked_ns = pp_excess(blocked_until(account, account->latest.time_ns),
					     account->written_blocked_ns);
	uint64_t known_ns = pp_excess(wait->still_ns - wait->since_ns, most_blocked_ns);

	if (wait->slices > 0 && account->latest.slices == wait->slices + 1)
		return new_delay_ns;
	return PP_MIN(PP_MAX(known_ns, wait->queued_ns), new_delay_ns);
}

struct pp_wall_ending pp_wall_close_wait(struct pp_wall_account *account, bool is_blocked_again)
{
	const struct pp_wall_wait *wait = &account->wait;
	uint64_t span_ns = account->latest.time_ns - wait->since_ns;
	uint64_t wake_ns = wake_delay_ns(account), most_ns = unwritten_ns(account);
	struct pp_wall_ending ending = { .runnable_ns = PP_MIN(wake_ns, PP_MIN(span_ns, most_ns)) };

	account->written_runnable_ns += ending.runnable_ns;

	uint64_t blocked_ns = pending_ns(account, account->blocked_ns, account->written_blocked_ns);
	uint64_t certain_ns = pp_excess(wait->still_ns - wait->since_ns, ending.runnable_ns);

	if (wait->queued_ns > 0)
		blocked_ns = PP_MIN(blocked_ns, certain_ns);
	else if (is_blocked_again && blocked_ns > certain_ns)
		blocked_ns = (blocked_ns + certain_ns) / 2;
	ending.growth_ns = PP_MIN(blocked_ns, span_ns - ending.runnable_ns);
	account->written_blocked_ns += ending.growth_ns;
	account->is_waiting = false;
	ending.goes_on = account->latest.position == PP_WALL_BLOCKED &&
			 wait->still_ns == account->latest.time_ns;
	return ending;
}

uint64_t pp_wall_gap_ns(uint64_t interval_ns, uint64_t age_ns, bool is_waiting, uint32_t threads)
{
	uint64_t gap_ns = interval_ns, longest_ns;

	if (!is_waiting)
		longest_ns = PP_MIN(LONGEST_BUSY_GAP_NS, age_ns / PP_WALL_AGE_DIVISOR);
	else if (threads > MANY_THREADS)
		longest_ns = PP_MIN(LONGEST_MANY_GAP_NS, age_ns / MANY_AGE_DIVISOR);
	else
		longest_ns = PP_MIN(PP_WALL_LONGEST_GAP_NS, age_ns / PP_WALL_AGE_DIVISOR);
	while (2 * gap_ns <= longest_ns)
		gap_ns *= 2;
	return gap_ns;
}
