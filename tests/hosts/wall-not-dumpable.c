/* A program that holds keys turns core dumps off. The waits of its later threads and children have stacks.
 * mode: wall
 * sampled: sleeper;nap
 * sampled: waiter;await_signal
 * sampled: main;child;child_poll
 */
#include "host.h"
#include <sys/prctl.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_done;
FRAME void nap(void)
{
	REQUIRE(usleep(400000) == 0);
}
FRAME void *sleeper(void *none)
{
	nap();
	pthread_mutex_lock(&lock);
	is_done = 1;
	pthread_cond_signal(&changed);
	pthread_mutex_unlock(&lock);
	return none;
}
FRAME void await_signal(void)
{
	pthread_mutex_lock(&lock);
	while (!is_done)
		REQUIRE(pthread_cond_wait(&changed, &lock) == 0);
	pthread_mutex_unlock(&lock);
}
FRAME void *waiter(void *none)
{
	await_signal();
	return none;
}
FRAME void child_poll(void)
{
	REQUIRE(poll(NULL, 0, 400) == 0);
}
FRAME void child(void)
{
	child_poll();
	exit(0);
}
int main(void)
{
	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
	pid_t pid = fork();
	if (pid == 0)
		child();
	pthread_t all[] = { start(waiter), start(sleeper) };
	TIMES(2)
		pthread_join(all[turn_], NULL);
	reap(pid);
	REQUIRE(prctl(PR_GET_DUMPABLE) == 0 && read(-1, NULL, 0) == -1 && errno == EBADF);
	return 0;
}
