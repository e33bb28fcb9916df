/* The CPU time of the calls of preprof.h that a program makes often. */
#include <preprof.h>
#include <stdio.h>
#include <time.h>

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

#define MEASURE(label, count, ...)                                                                 \
	do {                                                                                       \
		double start_ns = cpu_ns();                                                        \
		for (long i = 0; i < (count); i++) {                                               \
			__VA_ARGS__;                                                               \
		}                                                                                  \
		printf("  %-28s %8.1f ns\n", label, (cpu_ns() - start_ns) / (count));              \
	} while (0)

int main(void)
{
	enum { OFTEN = 20000000, FUNCTIONS = 100000, SIZE = 128 };
	static char cache[FUNCTIONS][SIZE];
	preprof_task root = preprof_task_create("root", 0);

	MEASURE("task resume and suspend", OFTEN, preprof_task_resume(root),
		preprof_task_suspend());
	MEASURE("task create and complete", OFTEN,
		preprof_task_complete(preprof_task_create("reserve_stock", root)));
	MEASURE("managed enter and leave", OFTEN, preprof_managed_enter(), preprof_managed_leave());
	MEASURE("code load", FUNCTIONS,
		preprof_code_load(
			&(struct preprof_code){ .name = "f", .address = cache[i], .size = SIZE }));
	MEASURE("pause and resume", 200, preprof_pause(), preprof_resume());
	return 0;
}
