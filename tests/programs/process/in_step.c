/*
 * Work that keeps step with a source of samples, three parts `heavy` to one part `light`.
 *
 *	in_step loop HZ		all the time, in a cycle of that rate
 *	in_step tick		between the kernel's ticks, asleep at each of them
 */
#include "host.h"

INLINE void spin_until(double end_ms)
{
	while (clock_ms(CLOCK_MONOTONIC) < end_ms)
		continue;
}

FRAME void heavy(double end_ms)
{
	spin_until(end_ms);
}

FRAME void light(double end_ms)
{
	spin_until(end_ms);
}

static void loop(double cycle_ms)
{
	double start_ms = clock_ms(CLOCK_MONOTONIC);

	TIMES(4000 / cycle_ms) {
		heavy(start_ms + (turn_ + 0.75) * cycle_ms);
		light(start_ms + (turn_ + 1) * cycle_ms);
	}
}

/* The coarse clock moves at ticks, and its resolution is their period. */
static void between_ticks(void)
{
	struct timespec tick;
	double coarse_ms = clock_ms(CLOCK_MONOTONIC_COARSE);

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	while (clock_ms(CLOCK_MONOTONIC_COARSE) == coarse_ms)
		continue;
	double tick_ms = tick.tv_nsec / 1e6, first_ms = clock_ms(CLOCK_MONOTONIC) + tick_ms / 8;

	TIMES(3000 / tick_ms) {
		long wake_ns = (first_ms + turn_ * tick_ms) * 1e6;
		const struct timespec wake = { wake_ns / 1000000000, wake_ns % 1000000000 };

		REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL) == 0);
		double start_ms = clock_ms(CLOCK_MONOTONIC);

		heavy(start_ms + 0.3 * tick_ms);
		light(start_ms + 0.4 * tick_ms);
	}
}

int main(int argc, char **argv)
{
	if (argc > 2)
		loop(1000 / atof(argv[2]));
	else
		between_ticks();
	return 0;
}
