/*
 * A thread that sleeps very often, and has a job that keeps clear of the kernel's ticks.
 *
 *	tick_job		serves requests between the jobs; prints the jobs' share of both
 *	tick_job denied		has only the job, under a filter that denies perf events
 */
#include "host.h"
#include "filter.h"

static double tick_ms;

static int is_job_due(void)
{
	double ticks = clock_ms(CLOCK_MONOTONIC) / tick_ms, phase = ticks - (double)(long)ticks;

	return phase > 0.45 && phase < 0.7;
}

FRAME void job(void)
{
	while (is_job_due())
		TIMES(2000)
			__asm__ volatile("");
}

FRAME void request(void)
{
	TIMES(60000)
		__asm__ volatile("");
}

int main(int argc, char **argv __attribute__((unused)))
{
	double spent_ms[2] = { 0 };
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	tick_ms = tick.tv_nsec / 1e6;
	if (argc > 1)
		forbid((const int[]){ SYS_perf_event_open }, 1, SECCOMP_RET_ERRNO | EACCES, 0);
	while (spent_ms[0] + spent_ms[1] < (argc > 1 ? 500 : 1500)) {
		double start_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID);
		int is_due = is_job_due();

		if (is_due)
			job();
		else if (argc == 1)
			request();
		spent_ms[is_due] += clock_ms(CLOCK_THREAD_CPUTIME_ID) - start_ms;
		usleep(argc > 1 ? 200 : 20);
	}
	printf("%f\n", 100 * spent_ms[1] / (spent_ms[0] + spent_ms[1]));
	return 0;
}
