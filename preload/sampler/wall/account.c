#include "preload/sampler/wall/account.h"

void pp_wall_account_read(struct pp_wall_account *account, struct pp_wall_reading reading,
			  bool has_delay, bool is_running)
{
	const struct pp_wall_reading *before = &account->latest;
	int64_t off_cpu_ns = reading.time_ns - before->time_ns - (reading.cpu_ns - before->cpu_ns);

	if (!has_delay)
		reading.delay_ns = before->delay_ns +
				   (is_running && account->was_running ? PP_MAX(off_cpu_ns, 0) : 0);
	account->latest = reading;
	account->was_running = is_running;
}

static uint64_t runnable_ns(const struct pp_wall_account *account)
{
	return account->latest.delay_ns - account->first.delay_ns;
}

int64_t pp_wall_pending_blocked_ns(const struct pp_wall_account *account)
{
	uint64_t elapsed_ns = account->latest.time_ns - account->first.time_ns;
	uint64_t on_cpu_ns = account->latest.cpu_ns - account->first.cpu_ns;

	return elapsed_ns - on_cpu_ns - runnable_ns(account) - account->written_blocked_ns;
}

static uint64_t take(int64_t pending_ns, uint64_t least_ns, uint64_t *written_ns)
{
	if (pending_ns < (int64_t)least_ns)
		return 0;
	*written_ns += pending_ns;
	return pending_ns;
}

uint64_t pp_wall_take_blocked(struct pp_wall_account *account, uint64_t least_ns)
{
	return take(pp_wall_pending_blocked_ns(account), least_ns, &account->written_blocked_ns);
}

uint64_t pp_wall_take_runnable(struct pp_wall_account *account, uint64_t least_ns)
{
	return take(runnable_ns(account) - account->written_runnable_ns, least_ns,
		    &account->written_runnable_ns);
}

uint64_t pp_wall_open_wait(struct pp_wall_account *account)
{
	account->is_waiting = true;
	account->wait_since_ns = account->latest.time_ns;
	account->wait_weight_ns = pp_wall_take_blocked(account, 0);
	return account->wait_weight_ns;
}

uint64_t pp_wall_close_wait(struct pp_wall_account *account, uint64_t seen_ns,
			    bool is_blocked_again)
{
	uint64_t pending_ns = PP_MAX(pp_wall_pending_blocked_ns(account), 0);
	uint64_t certain_ns = seen_ns - account->wait_since_ns;
	uint64_t growth_ns = is_blocked_again && pending_ns > certain_ns
				     ? (pending_ns + certain_ns) / 2
				     : pending_ns;

	growth_ns = PP_MIN(growth_ns, account->latest.time_ns - account->wait_since_ns);
	account->is_waiting = false;
	account->written_blocked_ns += growth_ns;
	return growth_ns;
}
