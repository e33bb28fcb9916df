/*
 * A load that measures what is taken from it.
 *
 *   load [busy=THREADS] [idle=THREADS] [depth=FRAMES] [varied=1] [ms=DURATION]
 *
 * Busy threads read the clock all the time, and count the short intervals as useful: a long one is
 * an interruption. The process's CPU time over the useful time is far steadier than the run time of
 * fixed work, though blind to caches that a profiler disturbs. With varied=1, each descent goes
 * through other call sites, so that no two samples share their stack.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"

enum { INTERRUPTION_NS = 1000, READS_AT_THE_BOTTOM = 4000, WARM_UP_MS = 100 };

static int busy = 1, idle, depth = 10, varied, ms = 400;

struct worker {
	pthread_t thread;
	long last_ns;
	unsigned long random;
	_Alignas(64) atomic_long useful_ns;
};

static struct worker workers[1024];

static void read_clock(struct worker *worker)
{
	long now_ns = clock_ns(CLOCK_MONOTONIC), interval_ns = now_ns - worker->last_ns;

	if (interval_ns < INTERRUPTION_NS)
		atomic_store_explicit(&worker->useful_ns, worker->useful_ns + interval_ns,
				      memory_order_relaxed);
	worker->last_ns = now_ns;
}

static __attribute__((noinline)) void descend(struct worker *worker, int levels)
{
	worker->random = worker->random * 6364136223846793005 + 1;
	read_clock(worker);
	if (levels == 0) {
		for (int i = 0; i < READS_AT_THE_BOTTOM; i++)
			read_clock(worker);
	} else if (varied && worker->random >> 63) {
		descend(worker, levels - 1);
		__asm__ volatile("nop"); /* keeps the two calls apart */
	} else {
		descend(worker, levels - 1);
	}
	read_clock(worker);
}

static void *work(void *worker)
{
	for (;;)
		descend(worker, depth);
	return NULL;
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

struct totals {
	long useful_ns, cpu_ns;
};

static struct totals take_totals(void)
{
	struct totals totals = { 0 };
	clockid_t clock;

	for (int i = 0; i < busy; i++) {
		/* The process's clock lags by up to a tick for a thread whose own was not read. */
		pthread_getcpuclockid(workers[i].thread, &clock);
		clock_ns(clock);
		totals.useful_ns += workers[i].useful_ns;
	}
	totals.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	return totals;
}

static void start(pthread_t *thread, void *(*function)(void *), void *argument)
{
	if (pthread_create(thread, NULL, function, argument) != 0)
		errx(1, "cannot create a thread");
}

static void *measure(void *unused)
{
	usleep(WARM_UP_MS * 1000);
	struct totals before = take_totals();

	usleep(ms * 1000);
	struct totals after = take_totals();

	fprintf(stderr, "cpu_ns=%ld useful_ns=%ld\n", after.cpu_ns - before.cpu_ns,
		after.useful_ns - before.useful_ns);
	exit(0);
	return unused;
}

int main(int count, char **words)
{
	pthread_t thread;

	for (int i = 1; i < count; i++) {
		if (!sscanf(words[i], "busy=%3d", &busy) && !sscanf(words[i], "idle=%d", &idle) &&
		    !sscanf(words[i], "depth=%d", &depth) && !sscanf(words[i], "ms=%d", &ms) &&
		    !sscanf(words[i], "varied=%d", &varied))
			errx(2, "'%s' is not a setting", words[i]);
	}
	for (int i = 0; i < idle; i++)
		start(&thread, rest, NULL);
	workers[0].thread = pthread_self();
	for (int i = 1; i < busy; i++)
		start(&workers[i].thread, work, &workers[i]);
	start(&thread, measure, NULL);
	work(&workers[0]);
}
