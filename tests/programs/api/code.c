/* Describes JIT code in the way that its argument names. */
#include "countdown.h"
#include "host.h"

#include <preprof.h>

enum { SIZE = sizeof(countdown), SLOT = 16 };

static char *place(size_t count)
{
	char *cache = mmap(NULL, count * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(cache != MAP_FAILED);
	TIMES((long)count)
		memcpy(cache + turn_ * SLOT, countdown, SIZE);
	__builtin___clear_cache(cache, cache + count * SLOT);
	return cache;
}

static void load(const char *name, const void *address)
{
	preprof_code_load(&(struct preprof_code){ .name = name, .address = address, .size = SIZE });
}

FRAME static void run(const void *code, double ms)
{
	FOR_CPU_MS(ms)
		((void (*)(long))code)(1000000);
}

static void reuse(void)
{
	char *code = place(2);

	load("first", code);
	run(code, 100);
	load("second", code);
	run(code, 200);
	preprof_code_move(code, code + SLOT);
	run(code + SLOT, 100);
	preprof_code_unload(code + SLOT);
	run(code + SLOT, 100);
}

static void many(long count)
{
	char *cache = place(count), name[32];

	TIMES(count) {
		sprintf(name, "function_%ld", turn_);
		load(name, cache + turn_ * SLOT);
	}
	TIMES(count)
		((void (*)(long))(cache + turn_ * SLOT))(3000);
	run(cache + (count - 1) * SLOT, 50);
}

/* What a careless caller, an older header and a newer one would pass. */
static void odd(void)
{
	const struct preprof_functions *table = dlsym(RTLD_DEFAULT, "preprof_interface");
	char *code = place(3), junk[64];
	struct preprof_line lines[] = { { 4, 7, NULL }, { 2, 8, "back" }, { 999, 9, "out" } };
	struct {
		struct preprof_code code;
		char more[64];
	} newer = { { "newer\n;\033[31m", code, SIZE, lines, 3, junk, sizeof(junk) } };
	struct preprof_code older = { "older", code + SLOT, SIZE, (void *)1, 5, (void *)1, 5 };

	memset(junk, 0xfe, sizeof(junk));
	memset(newer.more, 0xfe, sizeof(newer.more));
	errno = EDOM;
	table->code_load(&newer.code, sizeof(newer));
	table->code_load(&older, offsetof(struct preprof_code, lines));
	load(NULL, code + 2 * SLOT);
	load("nowhere", NULL);
	preprof_code_load(NULL);
	preprof_code_load(&(struct preprof_code){ "wraps", code, SIZE_MAX });
	preprof_code_move(junk, junk + 1);
	preprof_code_move(code, NULL);
	preprof_code_unload(junk);
	preprof_report_collection(NULL);
	preprof_report_suspension(&(struct preprof_suspension){ 0 });
	preprof_report_compilation(&(struct preprof_compilation){ .start_ns = UINT64_MAX });
	preprof_report_inlining(NULL, NULL, NULL);
	preprof_report_allocation(NULL, 0);
	preprof_task_suspend();
	preprof_task_switch(7);
	REQUIRE(errno == EDOM);
	TIMES(3)
		run(code + turn_ * SLOT, 50);
}

static void family(char *program)
{
	char *code = place(2);

	load("in_parent", code);
	pid_t child = fork();

	if (child == 0) {
		load("in_child", code + SLOT);
		run(code + SLOT, 100);
		exit(0);
	}
	run(code, 100);
	reap(child);
	execl(program, program, "many", "1", NULL);
}

static void paused(void)
{
	char *code = place(3);

	load("before", code);
	load("during", code + SLOT);
	run(code, 100);
	preprof_resume();
	preprof_pause();
	load("after", code + 2 * SLOT);
	run(code + SLOT, 100);
	preprof_resume();
	run(code + 2 * SLOT, 100);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	if (strcmp(argv[1], "reuse") == 0)
		reuse();
	else if (strcmp(argv[1], "many") == 0)
		many(atol(argv[2]));
	else if (strcmp(argv[1], "odd") == 0)
		odd();
	else if (strcmp(argv[1], "family") == 0)
		family(argv[0]);
	else
		paused();
	return 0;
}
