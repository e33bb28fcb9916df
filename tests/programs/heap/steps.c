/* Does what each letter on its input says, and then echoes it. */
#include <preprof.h>

#include "host.h"

static void *volatile blocks[64];
static unsigned count;

FRAME void first(void)
{
	blocks[count++] = malloc(1000);
}

FRAME void second(void)
{
	blocks[count++] = malloc(20000);
}

static void *call_plugin(const char *path, const char *name)
{
	void *plugin = dlopen(path, RTLD_NOW);

	REQUIRE(plugin);
	((void (*)(void))dlsym(plugin, name))();
	return plugin;
}

int main(void)
{
	for (char letter; read(0, &letter, 1) == 1;) {
		if (letter == '1')
			first();
		if (letter == '2')
			second();
		if (letter == 'f')
			free(blocks[--count]);
		if (letter == 'p')
			preprof_pause();
		if (letter == 'r')
			preprof_resume();
		if (letter == 'u') {
			dlclose(call_plugin("./old.so", "old_plugin"));
			call_plugin("./new.so", "new_plugin");
		}
		if (letter == 'x')
			execl("/proc/self/exe", "steps", NULL);
		REQUIRE(write(1, &letter, 1) == 1);
	}
	return 0;
}
