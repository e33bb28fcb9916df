/*
 * Does a fixed amount of work for each line of its input, and answers with its process id.
 *
 *	deep MS		below 2,000 frames, which take 500 KB of stack
 *	kernel MS	in a system call
 *	load PATH	no work: loads a library that has `in_plugin`
 *	plugin MS	in that library
 *	name NAME	no work: renames its thread, and writes over its arguments
 *	child SIGNAL	no work: makes a child that waits, and would send that signal at its end
 *	poller		no work: starts a thread that stays in epoll_wait
 */
#include "host.h"

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifdef PLUGIN
void in_plugin(int ms);

void in_plugin(int ms)
{
	BURN(ms);
}
#else
static FRAME void bottom(int ms)
{
	BURN(ms);
}

// NOLINTNEXTLINE(misc-no-recursion)
static FRAME void descend(int depth, int ms)
{
	volatile char room[240];

	room[0] = 0;
	if (depth > 1)
		descend(depth - 1, ms);
	else
		bottom(ms);
}

static FRAME void in_kernel(int ms)
{
	static char block[1 << 20];
	int zero = open("/dev/zero", O_RDONLY);

	FOR_CPU_MS(ms)
		REQUIRE(read(zero, block, sizeof(block)) == sizeof(block));
	close(zero);
}

static void make_child(int signal)
{
	if (unseen_call(SYS_clone, signal, 0, 0, 0) != 0)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		pause();
}

static void *poller(void *none)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	return none;
}

int main(int argc, char **argv)
{
	void (*in_plugin)(int) = NULL;
	char line[256], word[256];
	int ms, signal;

	for (;;) {
		printf("%d\n", getpid());
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return 0;
		if (sscanf(line, "deep %d", &ms) == 1)
			descend(2000, ms);
		else if (sscanf(line, "kernel %d", &ms) == 1)
			in_kernel(ms);
		else if (sscanf(line, "load %255s", word) == 1)
			REQUIRE((in_plugin = dlsym(dlopen(word, RTLD_NOW), "in_plugin")));
		else if (in_plugin && sscanf(line, "plugin %d", &ms) == 1)
			in_plugin(ms);
		else if (sscanf(line, "child %d", &signal) == 1)
			make_child(signal);
		else if (strcmp(line, "poller\n") == 0)
			start(poller);
		else if (argc > 0 && sscanf(line, "name %255s", word) == 1)
			REQUIRE(prctl(PR_SET_NAME, strncpy(argv[0], word, strlen(argv[0]))) == 0);
	}
}
#endif
