/*
 * Does a fixed amount of work for each line of its input, and answers with its process id.
 *
 *	deep MS		below 2,000 frames, which take 500 KB of stack
 *	kernel MS	in a system call
 *	load PATH	no work: loads a library that has `in_plugin`
 *	plugin MS	in that library
 *	name NAME	no work: renames its thread, and writes over its arguments
 */
#include "host.h"

#include <sys/prctl.h>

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

int main(int argc, char **argv)
{
	void (*in_plugin)(int) = NULL;
	char line[256], word[256];
	int ms;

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
		else if (argc > 0 && sscanf(line, "name %255s", word) == 1)
			REQUIRE(prctl(PR_SET_NAME, strncpy(argv[0], word, strlen(argv[0]))) == 0);
	}
}
#endif
