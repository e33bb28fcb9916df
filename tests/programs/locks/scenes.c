/*
 * Scenes of contention, chosen by the argument. A holder does its work only once its waiters are
 * asleep in the kernel, and lets go only after it, so what a profile must show is fixed.
 */
#include "host.h"
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum { WORK_MS = 40, NAP_MS = 150, MAX_THREADS = 16 };

static atomic_int *tids; /* of the waiters, in memory that a child shares */
static atomic_int started;

static void announce(void)
{
	tids[started++] = syscall(SYS_gettid);
}

static int is_in_futex(int tid)
{
	char path[64], line[8] = "";

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	int fd = open(path, O_RDONLY);

	if (fd >= 0) {
		REQUIRE(read(fd, line, sizeof(line) - 1) >= 0);
		close(fd);
	}
	return atoi(line) == SYS_futex;
}

FRAME static void await_waiters(int count)
{
	for (int i = 0; i < count; i++)
		while (!tids[i] || !is_in_futex(tids[i]))
			usleep(200);
}

FRAME static void work(void)
{
	BURN(WORK_MS);
}

FRAME static void nap(void)
{
	usleep(NAP_MS * 1000);
}

/* Each kind of lock has a thread that holds it, and one that waits. */

pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, timed = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t recursive, checking, robust, inheriting, retaken = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, rewritten = PTHREAD_RWLOCK_INITIALIZER;
pthread_rwlock_t being_read = PTHREAD_RWLOCK_INITIALIZER;
struct {
	long requests;
	struct {
		int length;
		pthread_mutex_t lock;
	} queues[4];
} server;

static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int is_signalled;

static void make(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	REQUIRE(set(&attributes, value) == 0 && pthread_mutex_init(mutex, &attributes) == 0);
}

FRAME static void *want_mutex(void *mutex)
{
	struct timespec deadline = { .tv_sec = time(NULL) + 1000 };

	announce();
	REQUIRE((mutex == &timed ? pthread_mutex_timedlock(mutex, &deadline)
				 : pthread_mutex_lock(mutex)) == 0);
	pthread_mutex_unlock(mutex);
	return NULL;
}

FRAME static void *want_rwlock(void *lock)
{
	announce();
	REQUIRE((lock == &written ? pthread_rwlock_rdlock(lock) : pthread_rwlock_wrlock(lock)) ==
		0);
	pthread_rwlock_unlock(lock);
	return NULL;
}

FRAME static void *want_stream(void *stream)
{
	announce();
	fputs("", stream);
	return (void *)(long)fputc('\n', stream);
}

FRAME static void *want_condition(void *none)
{
	pthread_mutex_lock(&retaken);
	announce();
	while (!is_signalled)
		pthread_cond_wait(&condition, &retaken);
	pthread_mutex_unlock(&retaken);
	return none;
}

static pthread_t threads[MAX_THREADS];
static int thread_count;

static void launch(void *(*body)(void *), void *argument)
{
	REQUIRE(pthread_create(&threads[thread_count++], NULL, body, argument) == 0);
}

static void join_all(void)
{
	while (thread_count > 0)
		pthread_join(threads[--thread_count], NULL);
}

FRAME static void kinds(void)
{
	pthread_mutex_t *mutexes[] = { &plain,
				       &timed,
				       &recursive,
				       &checking,
				       &robust,
				       &inheriting,
				       &server.queues[2].lock,
				       calloc(1, sizeof(plain)) };
	enum { MUTEXES = sizeof(mutexes) / sizeof(*mutexes) };

	make(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	make(&checking, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
	make(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	make(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	launch(want_condition, NULL);
	await_waiters(1);
	pthread_mutex_lock(&retaken);
	is_signalled = 1;
	pthread_cond_signal(&condition);
	for (int i = 0; i < MUTEXES; i++) {
		pthread_mutex_lock(mutexes[i]);
		launch(want_mutex, mutexes[i]);
	}
	pthread_rwlock_wrlock(&written);
	launch(want_rwlock, &written);
	pthread_rwlock_wrlock(&rewritten);
	launch(want_rwlock, &rewritten);
	pthread_rwlock_rdlock(&being_read);
	launch(want_rwlock, &being_read);
	flockfile(stdout);
	launch(want_stream, stdout);
	await_waiters(thread_count);
	nap();
	work();
	nap();
	funlockfile(stdout);
	pthread_rwlock_unlock(&being_read);
	pthread_rwlock_unlock(&rewritten);
	pthread_rwlock_unlock(&written);
	for (int i = 0; i < MUTEXES; i++)
		pthread_mutex_unlock(mutexes[i]);
	pthread_mutex_unlock(&retaken);
	join_all();
}

/* Waits that are no contention. The barrier's futex word has the value of a contended lock. */

static sem_t semaphore;
static pthread_barrier_t barrier;

FRAME static void *want_semaphore(void *none)
{
	announce();
	sem_wait(&semaphore);
	return none;
}

FRAME static void *want_barrier(void *none)
{
	pthread_barrier_wait(&barrier);
	announce();
	pthread_barrier_wait(&barrier);
	return none;
}

FRAME static void *want_end(void *thread)
{
	announce();
	pthread_join(*(pthread_t *)thread, NULL);
	return NULL;
}

FRAME static void idle(void)
{
	sem_init(&semaphore, 0, 0);
	pthread_barrier_init(&barrier, NULL, 2);
	launch(want_semaphore, NULL);
	await_waiters(1);
	launch(want_condition, NULL);
	await_waiters(2);
	launch(want_end, &threads[0]);
	await_waiters(3);
	launch(want_barrier, NULL);
	pthread_barrier_wait(&barrier);
	await_waiters(4);
	nap();
	nap();
}

/* The lock passes from `first_turn` to `second_turn`, while the last waiter sleeps on. */

FRAME static void first_turn(void)
{
	nap();
	nap();
}

FRAME static void second_turn(void)
{
	nap();
	nap();
}

FRAME static void *take_over(void *none)
{
	announce();
	pthread_mutex_lock(&plain);
	second_turn();
	pthread_mutex_unlock(&plain);
	return none;
}

FRAME static void relay(void)
{
	pthread_mutex_lock(&plain);
	launch(take_over, NULL);
	await_waiters(1);
	launch(want_mutex, &plain);
	await_waiters(2);
	first_turn();
	pthread_mutex_unlock(&plain);
	join_all();
}

/* Both are far shorter than a sampling period. */

FRAME static void inside(void)
{
	TIMES(40000)
		__asm__ volatile("");
}

FRAME static void outside(void)
{
	TIMES(80000)
		__asm__ volatile("");
}

FRAME static void *alternate(void *none)
{
	FOR_CPU_MS(150) {
		TIMES(20) {
			pthread_mutex_lock(&plain);
			inside();
			pthread_mutex_unlock(&plain);
			outside();
		}
	}
	return none;
}

/* The first wait is long, so the lock is sure to be seen. */
FRAME static void brief(void)
{
	pthread_mutex_lock(&plain);
	launch(want_mutex, &plain);
	await_waiters(1);
	TIMES(4)
		launch(alternate, NULL);
	nap();
	pthread_mutex_unlock(&plain);
	join_all();
}

FRAME static void shared(void)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	make(mutex, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_lock(mutex);
	pid_t child = fork();

	if (child == 0)
		exit(want_mutex(mutex) != NULL);
	await_waiters(1);
	nap();
	nap();
	pthread_mutex_unlock(mutex);
	reap(child);
}

/* Deadlocks: a ring of three with a thread behind it, a join, a lock taken twice, a lost lock. */

pthread_mutex_t ring[3], twice, lost, joined;

FRAME static void *in_ring(void *index)
{
	pthread_mutex_lock(&ring[(long)index]);
	pthread_barrier_wait(&barrier);
	return want_mutex(&ring[((long)index + 1) % 3]);
}

FRAME static void *take_twice(void *mutex)
{
	pthread_mutex_lock(mutex);
	return want_mutex(mutex);
}

FRAME static void *take_and_end(void *mutex)
{
	return (void *)(long)pthread_mutex_lock(mutex);
}

FRAME static void *take_and_join(void *mutex)
{
	pthread_t thread;

	pthread_mutex_lock(mutex);
	REQUIRE(pthread_create(&thread, NULL, want_mutex, mutex) == 0);
	return want_end(&thread);
}

FRAME static void deadlocks(void)
{
	launch(take_and_end, &lost);
	join_all();
	launch(want_mutex, &lost);
	launch(take_twice, &twice);
	launch(take_and_join, &joined);
	pthread_barrier_init(&barrier, NULL, 4);
	for (long i = 0; i < 3; i++)
		launch(in_ring, (void *)i);
	pthread_barrier_wait(&barrier);
	launch(want_mutex, &ring[0]);
	await_waiters(8);
	REQUIRE(write(STDOUT_FILENO, "stuck\n", 6) == 6);
	REQUIRE(read(STDIN_FILENO, &(char){ 0 }, 1) >= 0);
}

/* The thread waits for its own lock, but another lets it go just before the program ends. */
FRAME static void *release(void *mutex)
{
	await_waiters(1);
	nap();
	return (void *)(long)pthread_mutex_unlock(mutex);
}

FRAME static void rescued(void)
{
	launch(release, &twice);
	take_twice(&twice);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "kinds", kinds },    { "idle", idle },	    { "relay", relay },
		       { "brief", brief },    { "shared", shared }, { "deadlocks", deadlocks },
		       { "rescued", rescued } };

	tids = mmap(NULL, MAX_THREADS * sizeof(*tids), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
		if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play();
			return 0;
		}
	return 2;
}
