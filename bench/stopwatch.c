/*
 * Times any in-process profiler's signal handler, inside a real program.
 *
 *   cc -O2 -shared -fPIC stopwatch.c -o stopwatch.so
 *   LD_PRELOAD=./stopwatch.so:libpreprof.so sqlite3 ...
 *
 * It wraps the handlers that are in place just before main: the profiler's.
 * At exit it prints the count, mean, median and 99th percentile to stderr.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST = 1 << 16 };

typedef void handler_fn(int, siginfo_t *, void *);
struct kernel_action {
	handler_fn *handler;
	unsigned long flags;
	void *restorer;
	uint64_t mask;
};

static handler_fn *wrapped[NSIG];
static long spent_ns[MOST];
static atomic_long calls;

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void timed(int number, siginfo_t *info, void *context)
{
	now_ns(); /* warms the clock, so that its cache misses are not counted */
	long start = now_ns();
	wrapped[number](number, info, context);
	long spent = now_ns() - start;
	spent_ns[calls++ % MOST] = spent;
}

static void wrap_handlers(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct kernel_action action;
		if (number == SIGSEGV || number == SIGBUS || number == 32 || number == 33 ||
		    syscall(SYS_rt_sigaction, number, NULL, &action, 8) ||
		    (uintptr_t)action.handler <= 1)
			continue;
		wrapped[number] = action.handler;
		action.handler = timed;
		syscall(SYS_rt_sigaction, number, &action, NULL, 8);
	}
}

int __libc_start_main(void *main, int count, char **words, void *init, void *fini,
		      void *loader_fini, void *stack_end)
{
	__typeof__(__libc_start_main) *next = dlsym(RTLD_NEXT, "__libc_start_main");
	wrap_handlers();
	return next(main, count, words, init, fini, loader_fini, stack_end);
}

static int ascending(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

__attribute__((destructor)) static void print_times(void)
{
	long count = calls < MOST ? calls : MOST, sum = 0;
	if (count == 0)
		return;
	qsort(spent_ns, count, sizeof *spent_ns, ascending);
	for (long i = 0; i < count; i++)
		sum += spent_ns[i];
	fprintf(stderr, "stopwatch calls=%ld mean_ns=%ld median_ns=%ld p99_ns=%ld\n", count,
		sum / count, spent_ns[count / 2], spent_ns[count * 99 / 100]);
}
