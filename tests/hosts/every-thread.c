/* Threads are sampled however they began or end: before main, by C11, by libc, by clone, cancelled.
 * before: cc $FLAGS -shared -fPIC -DEARLY $SOURCE -o libearly.so
 * build: -Wl,--no-as-needed -L. -learly -Wl,-rpath,$ORIGIN
 * sampled: start_thread;before_main
 * sampled: start_thread;by_c11
 * sampled: timer_sigev_thread;(.*;)?by_timer
 * sampled: (clone|thread_start);by_clone
 * sampled: cancelled;(.*;)?on_cancel
 * sampled: start_thread;.*;in_destructor
 */
#include "host.h"
#ifdef EARLY
pthread_t early;
_Atomic int has_main_begun;
FRAME void *before_main(void *none)
{
	while (!has_main_begun)
		BURN(1);
	BURN(200);
	return none;
}
__attribute__((constructor)) static void begin(void)
{
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	early = start(before_main);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}
#else
#include <sched.h>
#include <semaphore.h>
#include <threads.h>
/* They came with glibc 2.28. */
#pragma weak thrd_create
#pragma weak thrd_join
extern pthread_t early;
extern _Atomic int has_main_begun;
static sem_t done;
static pthread_key_t key;
static char stack[1 << 16];
FRAME int by_c11(void *none)
{
	BURN(200);
	return none ? 0 : 7;
}
FRAME void by_timer(union sigval none)
{
	(void)none;
	BURN(400);
	sem_post(&done);
}
FRAME int by_clone(void *none)
{
	BURN(400);
	sem_post(&done);
	return none != NULL;
}
FRAME void on_cancel(void *none)
{
	(void)none;
	BURN(200);
}
FRAME void in_destructor(void *none)
{
	(void)none;
	BURN(200);
}
FRAME void *cancelled(void *none)
{
	pthread_setspecific(key, &key);
	pthread_cleanup_push(on_cancel, NULL);
	pause();
	pthread_cleanup_pop(0);
	return none;
}
int main(void)
{
	thrd_t c11;
	timer_t timer;
	int code;
	void *result;
	has_main_begun = 1;
	sem_init(&done, 0, 0);
	pthread_key_create(&key, in_destructor);
	if (thrd_create)
		REQUIRE(thrd_create(&c11, by_c11, NULL) == thrd_success &&
			thrd_join(c11, &code) == thrd_success && code == 7);
	else
		pthread_join(start((void *)by_c11), NULL);
	REQUIRE(timer_create(CLOCK_MONOTONIC,
			     &(struct sigevent){ .sigev_notify = SIGEV_THREAD,
						 .sigev_notify_function = by_timer },
			     &timer) == 0);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	REQUIRE(clone(by_clone, stack + sizeof stack,
		      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL) > 0);
	pthread_t thread = start(cancelled);
	REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 &&
		result == PTHREAD_CANCELED);
	TIMES(2)
		sem_wait(&done);
	return pthread_join(early, NULL);
}
#endif
