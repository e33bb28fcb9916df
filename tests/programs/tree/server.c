/*
 * Does a fixed amount of work for each line of its input, and answers with a line.
 *
 *	work MS		here
 *	fork N MS	in each of N children, one after the other
 *	orphan MS	in a grandchild, whose parent exits at once
 *	exec PROGRAM	becomes that
 *	hide		is no longer dumpable
 *	wait		from now on a thread checks that its epoll_wait is never interrupted
 */
#include "host.h"

#include <sys/epoll.h>
#include <sys/prctl.h>

static FRAME void in_server(int ms)
{
	BURN(ms);
}

static FRAME void in_child(int ms)
{
	BURN(ms);
}

static FRAME void in_orphan(int ms)
{
	BURN(ms);
}

static FRAME void *waiter(void *none)
{
	struct epoll_event event;

	for (int all = epoll_create1(0);;) {
		TIMES(20000)
			__asm__ volatile("");
		REQUIRE(epoll_wait(all, &event, 1, 1) == 0);
	}
	return none;
}

static void work_in_child(int ms)
{
	pid_t child = fork();

	if (child == 0) {
		in_child(ms);
		exit(0);
	}
	reap(child);
}

static void work_in_orphan(int ms)
{
	int ends[2];
	char byte;

	REQUIRE(pipe(ends) == 0);
	pid_t child = fork();

	if (child == 0 && fork() == 0)
		in_orphan(ms);
	if (child == 0)
		exit(0);
	close(ends[1]);
	reap(child);
	REQUIRE(read(ends[0], &byte, 1) == 0);
	close(ends[0]);
}

int main(void)
{
	char line[256], path[256];
	int count, ms;

	setvbuf(stdin, NULL, _IONBF, 0);
	do {
		printf("%d\n", getpid());
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return 0;
		if (sscanf(line, "work %d", &ms) == 1)
			in_server(ms);
		else if (sscanf(line, "fork %d %d", &count, &ms) == 2)
			TIMES(count)
				work_in_child(ms);
		else if (sscanf(line, "orphan %d", &ms) == 1)
			work_in_orphan(ms);
		else if (sscanf(line, "exec %255s", path) == 1)
			REQUIRE(execl(path, path, NULL) == 0);
		else if (strcmp(line, "hide\n") == 0)
			REQUIRE(prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) == 0);
		else
			start(waiter);
	} while (1);
}
