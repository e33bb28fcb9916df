/*
 * Loads a library in odd ways. With -DPLUGIN it is that library. Each argument is a step:
 *
 *	load=PATH, memfd=PATH    load it; a memfd's descriptor stays open
 *	unlink=PATH, chroot=PATH
 *	run                      use CPU time in the library, or in the program if none is loaded
 *	fork                     run, in four children
 *	wait                     print "ready", and run until standard input ends
 */
#define COUNT_TICKS
#include "host.h"

#ifndef WORK
#define WORK inner
#endif

#ifdef PADDING
/* In the middle of the file, far from both of its ends. */
__attribute__((used)) static const char padding[PADDING] = { [PADDING / 2] = MARK };
#endif

static FRAME void WORK(void)
{
	BURN(40);
}

FRAME void outer(void);
FRAME void outer(void)
{
	WORK();
}

#ifndef PLUGIN
#include <sys/sendfile.h>

static void (*run)(void) = outer;

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	REQUIRE(library);
	run = (void (*)(void))dlsym(library, "outer");
}

static void load_from_memory(const char *path)
{
	int memory = memfd_create("plugin", 0);
	char name[32];

	REQUIRE(sendfile(memory, open(path, O_RDONLY), NULL, 1 << 26) > 0 && unlink(path) == 0);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", memory);
	load(name);
}

static void run_in_children(void)
{
	TIMES(4) {
		pid_t child = fork();

		if (child == 0) {
			run();
			exit(0);
		}
		reap(child);
	}
}

static void run_until_told(void)
{
	run();
	REQUIRE(puts("ready") > 0 && fflush(stdout) == 0);
	while (poll(&(struct pollfd){ .events = POLLIN }, 1, 0) == 0)
		run();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *value = argv[i], *step = strsep(&value, "=");

		if (strcmp(step, "load") == 0)
			load(value);
		else if (strcmp(step, "memfd") == 0)
			load_from_memory(value);
		else if (strcmp(step, "unlink") == 0)
			REQUIRE(unlink(value) == 0);
		else if (strcmp(step, "chroot") == 0)
			REQUIRE(chroot(value) == 0 && chdir("/") == 0);
		else if (strcmp(step, "fork") == 0)
			run_in_children();
		else if (strcmp(step, "wait") == 0)
			run_until_told();
		else
			run();
	}
	return 0;
}
#endif
