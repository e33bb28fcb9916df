/* Runs tasks in the way that its argument names. */
#include "host.h"

#include <preprof.h>
#include <ucontext.h>

FRAME static void work(void)
{
	BURN(100);
}

static preprof_task child_of_root(const char *name)
{
	return preprof_task_create(name, preprof_task_create("root", 0));
}

FRAME static void dispatch(preprof_task task, void (*callback)(void))
{
	preprof_task_resume(task);
	callback();
	preprof_task_suspend();
}

INLINE void inlined_callback(void)
{
	work();
}

INLINE void inlined_dispatch(preprof_task task)
{
	preprof_task_resume(task);
	inlined_callback();
	preprof_task_suspend();
}

FRAME static void run_child(void)
{
	dispatch(preprof_task_create("child", preprof_task_current()), work);
}

FRAME static void finish_and_resume_parent(void)
{
	dispatch(child_of_root("parent"), work);
}

FRAME static void run_no_task(void)
{
	dispatch(0, work);
}

FRAME static void resume_and_return(preprof_task task)
{
	preprof_task_resume(task);
}

FRAME static void complete_inline(void)
{
	static int depth;

	dispatch(child_of_root("innermost"), ++depth < 100 ? complete_inline : work);
}

FRAME static void nap(void)
{
	poll(NULL, 0, 300);
}

FRAME static void run_fiber(void)
{
	static char stack[1 << 18];
	ucontext_t scheduler, fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &scheduler;
	makecontext(&fiber, work, 0);
	preprof_task_resume(child_of_root("fiber"));
	swapcontext(&scheduler, &fiber);
	preprof_task_suspend();
}

FRAME static void shapes(void)
{
	preprof_task tick = child_of_root("ticks");

	inlined_dispatch(child_of_root("inlined"));
	dispatch(child_of_root("nested"), run_child);
	dispatch(preprof_task_create("finished", child_of_root("parent")),
		 finish_and_resume_parent);
	dispatch(child_of_root("outer"), run_no_task);
	dispatch(child_of_root("deep"), complete_inline);
	run_fiber();
	resume_and_return(child_of_root("helper"));
	work();
	preprof_task_suspend();
	TIMES(1000000)
		tick = preprof_task_create("tick", tick);
	dispatch(tick, work);
	dispatch(preprof_task_create("stray", 0xdeadbeef12345678), work);
	REQUIRE(preprof_task_current() == 0);
}

static void switch_often(long count)
{
	TIMES(count) {
		preprof_task task = child_of_root(turn_ & 1 ? "odd" : "even");

		preprof_task_resume(task);
		preprof_task_switch(preprof_task_current());
		preprof_task_suspend();
		preprof_task_complete(task);
		preprof_managed_enter();
		preprof_trap_begin();
		preprof_trap_end();
		preprof_managed_leave();
	}
}

FRAME static void for_left(void)
{
	TIMES(300)
		__asm__ volatile("");
}

FRAME static void for_right(void)
{
	TIMES(100)
		__asm__ volatile("");
}

/* Switches come far more often than samples, and each callback is named after its true root. */
static void *alternate(void *unused)
{
	FOR_CPU_MS(200)
		TIMES(1000) {
			dispatch(preprof_task_create("shared", preprof_task_create("left", 0)),
				 for_left);
			dispatch(preprof_task_create("shared", preprof_task_create("right", 0)),
				 for_right);
		}
	return unused;
}

/* Each has a name of its own, until there is no more room. */
static void name_each(void)
{
	char name[1000];

	dispatch(child_of_root("early"), work);
	TIMES(100000) {
		sprintf(name, "%900ld", turn_);
		preprof_task_complete(preprof_task_create(name, 0));
	}
	dispatch(preprof_task_create(name, 0), work);
	dispatch(child_of_root("early"), work);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	if (strcmp(argv[1], "shapes") == 0) {
		shapes();
	} else if (strcmp(argv[1], "switch") == 0) {
		switch_often(1);
		getppid();
		switch_often(atol(argv[2]));
		getppid();
	} else if (strcmp(argv[1], "alternate") == 0) {
		pthread_t other = start(alternate);

		alternate(NULL);
		pthread_join(other, NULL);
	} else if (strcmp(argv[1], "names") == 0) {
		name_each();
	} else if (strcmp(argv[1], "nap") == 0) {
		dispatch(child_of_root("waiting"), nap);
	} else {
		TIMES(4)
			dispatch(child_of_root("early"), work);
		pid_t child = fork();

		dispatch(child_of_root("early"), work);
		if (child != 0)
			reap(child);
	}
	return 0;
}
