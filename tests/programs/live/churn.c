/* A JIT whose code comes, moves and goes, on orders from stdin. It answers each with a line. */
#include "../api/countdown.h"
#include "host.h"

#include <preprof.h>

static char *page;

static void load(const char *name, int offset)
{
	memcpy(page + offset, countdown, sizeof(countdown));
	preprof_code_load(&(struct preprof_code){
		.name = name, .address = page + offset, .size = sizeof(countdown) });
}

static void move(int from, int to)
{
	memcpy(page + to, countdown, sizeof(countdown));
	preprof_code_move(page + from, page + to);
}

static void run(int offset)
{
	__builtin___clear_cache(page + offset, page + offset + sizeof(countdown));
	FOR_CPU_MS(60)
		((void (*)(long))(page + offset))(1000000);
}

/* About 4 MB of names, for code that replaces itself. */
static void flood(void)
{
	char name[1000] = "";

	memset(name, 'x', sizeof(name) - 1);
	TIMES(4000)
		load(name, 1024 + turn_ % 100 * 7);
}

int main(void)
{
	char order[32];

	page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	load("overlaid", 4);
	load("overlay", 0);
	load("moved", 100);
	move(100, 200);
	load("unloaded", 300);
	preprof_code_unload(page + 300);
	load("replaced", 400);
	load("idle", 500);
	setlinebuf(stdout);
	puts("ready");
	while (fgets(order, sizeof(order), stdin)) {
		if (!strcmp(order, "flood\n")) {
			flood();
		} else {
			run(0);
			run(200);
			run(400);
			load("successor", 400);
			run(400);
		}
		printf("%d\n", getpid());
	}
}
