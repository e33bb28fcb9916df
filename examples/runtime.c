/*
 * A small stop-the-world runtime that tells preprof what its threads and its collector do.
 *
 *	cc -O2 -g -pthread runtime.c -o runtime
 *	preprof record --mode wall -- ./runtime
 *	preprof report --threads
 *	preprof gc
 *
 * One thread allocates and so collects, one computes and is stopped for each collection, and one
 * sleeps in a native call. The last two both wait in the kernel, but the sleep is no wait for the
 * runtime.
 */
#define _GNU_SOURCE
#include <preprof.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SPACE_CELLS = 1 << 20, LIVE_CELLS = SPACE_CELLS / 2, ALLOCATION_SAMPLE_CELLS = 1 << 16 };

struct cell {
	struct cell *next;
	uint64_t value;
};

/* A copying heap, for the one thread that allocates. Its only root is a list. */
static struct cell spaces[2][SPACE_CELLS], *space = spaces[0], *root;
static size_t used_cells, surviving_cells;
static unsigned collections;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_bool must_stop, is_over;
static int running; /* threads in managed code that have not stopped */

/* With the lock. The thread wants to run managed code, and is trapped for as long as it may not. */
static void wait_for_collector(void)
{
	preprof_trap_begin();
	while (must_stop)
		pthread_cond_wait(&changed, &lock);
	running++;
	preprof_trap_end();
}

static void enter_managed(void)
{
	pthread_mutex_lock(&lock);
	wait_for_collector();
	pthread_mutex_unlock(&lock);
	preprof_managed_enter();
}

static void leave_managed(void)
{
	preprof_managed_leave();
	pthread_mutex_lock(&lock);
	running--;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

/* Managed code calls this often. */
static void safepoint(void)
{
	if (!must_stop)
		return;
	pthread_mutex_lock(&lock);
	running--;
	pthread_cond_broadcast(&changed);
	wait_for_collector();
	pthread_mutex_unlock(&lock);
}

static void copy_live_cells(void)
{
	space = spaces[space == spaces[0]];
	used_cells = 0;
	for (struct cell **link = &root; *link; link = &(*link)->next) {
		space[used_cells] = **link;
		*link = &space[used_cells++];
	}
}

static void collect(void)
{
	struct preprof_suspension suspension = { .start_ns = preprof_now() };
	size_t allocated_cells = used_cells - surviving_cells;

	preprof_trap_begin();
	pthread_mutex_lock(&lock);
	must_stop = true;
	while (running > 1)
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
	suspension.stopped_ns = preprof_now();

	copy_live_cells();
	surviving_cells = used_cells;
	collections++;
	preprof_report_collection(&(struct preprof_collection){
		.start_ns = suspension.stopped_ns,
		.reason = "the heap is full",
		.heap_after_bytes = used_cells * sizeof(struct cell),
		.allocated_bytes = allocated_cells * sizeof(struct cell),
		.known = PREPROF_KNOWN_GENERATION,
	});

	pthread_mutex_lock(&lock);
	must_stop = false;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	preprof_report_suspension(&suspension);
	preprof_trap_end();
}

static struct cell *allocate(uint64_t value)
{
	if (used_cells == SPACE_CELLS)
		collect();
	if (used_cells % ALLOCATION_SAMPLE_CELLS == 0)
		preprof_report_allocation("cell", ALLOCATION_SAMPLE_CELLS * sizeof(struct cell));
	space[used_cells] = (struct cell){ .value = value };
	return &space[used_cells++];
}

/* The three functions below stand for the program that the runtime runs. */
static void build_lists(void)
{
	for (uint64_t i = 0; !is_over; i++) {
		struct cell *cell = allocate(i);

		if (i < LIVE_CELLS) {
			cell->next = root;
			root = cell;
		}
	}
}

static void compute(void)
{
	for (volatile uint64_t value = 1; !is_over; value = value * 31 + 7)
		safepoint();
}

static void call_native(void)
{
	while (!is_over) {
		leave_managed();
		usleep(200 * 1000);
		enter_managed();
	}
}

static struct thread {
	const char *name;
	void (*body)(void);
	pthread_t id;
} threads[] = {
	{ .name = "allocator", .body = build_lists },
	{ .name = "worker", .body = compute },
	{ .name = "sleeper", .body = call_native },
};

static void *run_thread(void *argument)
{
	const struct thread *thread = argument;

	pthread_setname_np(pthread_self(), thread->name);
	enter_managed();
	thread->body();
	leave_managed();
	return NULL;
}

int main(int argc, char **argv)
{
	size_t count = sizeof(threads) / sizeof(*threads);

	for (size_t i = 0; i < count; i++) {
		if (pthread_create(&threads[i].id, NULL, run_thread, &threads[i]) != 0)
			return 1;
	}
	usleep((useconds_t)((argc > 1 ? strtod(argv[1], NULL) : 1) * 1e6));
	is_over = true;
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i].id, NULL);
	printf("%u collections\n", collections);
	return 0;
}
