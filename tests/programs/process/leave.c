/* Works, and then ends with status 7 in the way that its argument names. */
#include "host.h"
#include <sys/syscall.h>

FRAME void work(void)
{
	BURN(60);
}
static void in_handler(int number)
{
	_exit(number - SIGUSR1 + 7);
}
static void *exit_here(void *none)
{
	exit(none ? 1 : 7);
}
static void *call_exit_later(void *none)
{
	poll(NULL, 0, 100);
	syscall(SYS_exit, 7);
	return none;
}

int main(int count, char **words)
{
	const char *way = words[count - 1];

	work();
	if (strcmp(way, "exit") == 0)
		exit(7);
	if (strcmp(way, "_exit") == 0)
		_exit(7);
	if (strcmp(way, "_Exit") == 0)
		_Exit(7);
	if (strcmp(way, "quick_exit") == 0)
		quick_exit(7);
	if (strcmp(way, "exit_group") == 0)
		syscall(SYS_exit_group, 7);
	if (strcmp(way, "exit call") == 0)
		syscall(SYS_exit, 7);
	if (strcmp(way, "exit instruction") == 0)
		unseen_call(SYS_exit, 7, 0, 0, 0);
	if (strcmp(way, "other thread") == 0)
		pthread_join(start(exit_here), NULL);
	if (strcmp(way, "last thread") == 0) {
		start(call_exit_later);
		syscall(SYS_exit, 7);
	}
	if (strcmp(way, "handler") == 0) {
		signal(SIGUSR1, in_handler);
		raise(SIGUSR1);
	}
	return strcmp(way, "return") == 0 ? 7 : 1;
}
