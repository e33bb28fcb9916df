/*
 * Threads that wait for ever in the usual ways. On arm64 some of libc's functions do so in a leaf,
 * whose return address is in a register that the kernel does not publish.
 */
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "host.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t started;
static sem_t semaphore;
static int ends[2], word;

#define WAITS(X)                                                                                   \
	X(sleep, nanosleep(&(struct timespec){ .tv_sec = 1000 }, NULL))                            \
	X(poll, poll(NULL, 0, -1))                                                                 \
	X(read, read(ends[0], &word, 1))                                                           \
	X(epoll, epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1))                  \
	X(condition, pthread_mutex_lock(&own) + pthread_cond_wait(&condition, &own))               \
	X(mutex, pthread_mutex_lock(&held))                                                        \
	X(semaphore, sem_wait(&semaphore))                                                         \
	X(futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL))

#define AS_FUNCTION(name, call)                                                                    \
	static FRAME void in_##name(void)                                                          \
	{                                                                                          \
		exit(2 + !(call));                                                                 \
	}
#define AS_CALL(name, call)                                                                        \
	if (turn-- == 0)                                                                           \
		in_##name();

WAITS(AS_FUNCTION)

enum { WAIT_COUNT = 8 };

static void *run(void *argument)
{
	long turn = (long)argument;

	pthread_barrier_wait(&started);
	WAITS(AS_CALL)
	return NULL;
}

/* No call names this function. */
static void *futex_at_once(void *unused)
{
	pthread_barrier_wait(&started);
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
	return unused;
}

static FRAME void futex_by_pointer(void)
{
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

/* It makes the same call from a frame of the same size, but it is not the one that waits. */
static void *look_alike(void *none __attribute__((unused)))
{
	static void (*volatile pointer)(void) = futex_by_pointer;

	pthread_barrier_wait(&started);
	pointer();
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	REQUIRE(pipe(ends) == 0 && sem_init(&semaphore, 0, 0) == 0 &&
		pthread_mutex_lock(&held) == 0);
	pthread_barrier_init(&started, NULL, WAIT_COUNT + 3);
	for (long turn = 0; turn < WAIT_COUNT; turn++)
		REQUIRE(pthread_create(&thread, NULL, run, (void *)turn) == 0);
	REQUIRE(pthread_create(&thread, NULL, futex_at_once, NULL) == 0);
	REQUIRE(pthread_create(&thread, NULL, look_alike, NULL) == 0);
	pthread_barrier_wait(&started);
	return poll(NULL, 0, 1000);
}
