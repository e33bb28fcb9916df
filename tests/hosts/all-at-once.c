/* Threads exec, fail to exec, exit, fork from handlers and get cancelled, all at the same time.
 * sampled: main;afterwards
 */
#include "host.h"
#include "old_libc.h"
#include <sys/time.h>
static char *program;
static void on_alarm(int number)
{
	int error = errno;
	pid_t child = _Fork();
	if (child == 0)
		_exit(0);
	reap(child);
	errno = error + 0 * number;
}
static void *spin(void *none)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		continue;
	return none;
}
static void *cancel(void *none)
{
	for (pthread_t thread; pthread_create(&thread, NULL, spin, NULL) == 0;) {
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
	return none;
}
static void *fail_to_exec(void *none)
{
	for (;;)
		REQUIRE(execl("/", "/", NULL) == -1 && (errno == EACCES || errno == EAGAIN));
	return none;
}
static void *by_exec(void *none)
{
	execl(program, program, "again", NULL);
	return none;
}
static void *by_exit(void *none)
{
	_exit(none != NULL);
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(int count, char **words)
{
	program = words[0];
	if (count > 1)
		return 0;
	TIMES(getenv("N") ? atoi(getenv("N")) : 8) {
		pid_t child = fork();
		if (child == 0) {
			signal(SIGURG, on_alarm);
			pthread_t busy[] = { start(cancel), start(fail_to_exec),
					     start(fail_to_exec) };
			TIMES(9) {
				pthread_kill(busy[turn_ % 3], SIGURG);
				poll(NULL, 0, 1);
			}
			/* Once an exec is under way no thread can be made. */
			pthread_create(busy, NULL, turn_ & 1 ? by_exec : by_exit, NULL);
			pthread_create(busy, NULL, turn_ & 2 ? by_exec : by_exit, NULL);
			pthread_exit(NULL);
		}
		reap(child);
	}
	afterwards();
	return 0;
}
