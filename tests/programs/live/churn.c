/* A JIT whose code comes, moves and goes, on orders from stdin. It answers each with a line. */
#include "host.h"

#include <preprof.h>

#ifdef __aarch64__
/* 1: subs x0, x0, 1; b.ne 1b; ret */
static const unsigned loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
/* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif
static char *page;

static void load(const char *name, int offset)
{
	memcpy(page + offset, loop, sizeof(loop));
	preprof_code_load(&(struct preprof_code){
		.name = name, .address = page + offset, .size = sizeof(loop) });
}

static void move(int from, int to)
{
	memcpy(page + to, loop, sizeof(loop));
	preprof_code_move(page + from, page + to);
}

static void run(int offset)
{
	__builtin___clear_cache(page + offset, page + offset + sizeof(loop));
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
