/* A thread is held up before its routine, for long enough to be found, and still counts once.
 * build: -rdynamic
 * time: delayed 240 360
 * time: . 300 560
 */
#include "host.h"
#include <sys/syscall.h>
static volatile int is_armed;
/* The profiler's first call on a new thread. */
pthread_t pthread_self(void)
{
	if (is_armed && unseen_call(SYS_gettid, 0, 0, 0, 0) != getpid()) {
		is_armed = 0;
		BURN(200);
	}
	return (pthread_t)__builtin_thread_pointer();
}
FRAME void *delayed(void *none)
{
	BURN(300);
	return none;
}
int main(void)
{
	is_armed = 1;
	return pthread_join(start(delayed), NULL);
}
