#include "format/jit/jit_clock.h"

enum { CLOCKS = 3, UNITS = 3 };

static uint64_t convert(unsigned choice, const struct pp_jit_times *times, uint64_t stamp)
{
	static const uint64_t units_ns[UNITS] = { 1, 1000, 1000000 };
	const uint64_t nows_ns[CLOCKS] = { times->now_ns, times->day_ns, times->boot_ns };
	uint64_t unit_ns = units_ns[choice / CLOCKS], now_ns = nows_ns[choice % CLOCKS];

	if (stamp == 0 || stamp > now_ns / unit_ns)
		return 0;
	uint64_t age_ns = now_ns - stamp * unit_ns;

	return age_ns <= times->now_ns - times->earliest_ns ? times->now_ns - age_ns : 0;
}

/*
 * The last choice is tried first. In a process that started with the machine, microseconds come to
 * look like the nanoseconds of its first moments.
 */
uint64_t pp_jit_clock_convert(struct pp_jit_clock *clock, const struct pp_jit_times *times,
			      uint64_t stamp)
{
	uint64_t time_ns = convert(clock->choice, times, stamp);

	for (unsigned choice = 0; time_ns == 0 && choice < CLOCKS * UNITS; choice++) {
		time_ns = convert(choice, times, stamp);
		if (time_ns != 0)
			clock->choice = choice;
	}
	return time_ns;
}
