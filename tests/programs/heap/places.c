/* Allocates where a profiler is not ready for it. Each function keeps its blocks. */
#include "host.h"

#include <limits.h>
#include <sys/prctl.h>
#include <ucontext.h>

extern void *early_block;
static void *volatile kept;
static pthread_key_t key;

/* Its last call comes after preprof has let go of the thread. */
FRAME void in_destructor(void *round)
{
	kept = malloc(100);
	if ((long)round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, (char *)round + 1);
}

FRAME void *in_short_thread(void *none)
{
	prctl(PR_SET_NAME, "brief");
	pthread_setspecific(key, (void *)1);
	kept = malloc(200);
	return none;
}

FRAME void *in_unseen_thread(void *none)
{
	kept = malloc(300);
	return none;
}

FRAME void in_handler(int number)
{
	kept = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	(void)number;
}

FRAME int in_vfork_child(void)
{
	kept = malloc(500);
	return 0;
}

FRAME void on_small_stack(void)
{
	kept = malloc(600);
}

static void run_on_small_stack(void)
{
	ucontext_t fiber, back;

	REQUIRE(getcontext(&fiber) == 0);
	fiber.uc_stack = guarded_stack(2048);
	fiber.uc_link = &back;
	makecontext(&fiber, on_small_stack, 0);
	REQUIRE(swapcontext(&back, &fiber) == 0);
}

FRAME void with_all_blocked(void)
{
	sigset_t all, before, after;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	kept = malloc(700);
	sigprocmask(SIG_SETMASK, &before, &after);
	REQUIRE(sigismember(&after, SIGSEGV) && sigismember(&after, SIGINT));
}

int main(void)
{
	__typeof__(&pthread_create) create =
		dlvsym(dlopen("libc.so.6", RTLD_NOW), "pthread_create", FIRST_LIBC);
	pthread_t thread;

	free(early_block);
	pthread_key_create(&key, in_destructor);
	pthread_join(start(in_short_thread), NULL);
	REQUIRE(create(&thread, NULL, in_unseen_thread, NULL) == 0 &&
		pthread_join(thread, NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler }, NULL);
	raise(SIGUSR1);

	pid_t child = vfork();

	if (child == 0)
		_exit(in_vfork_child());
	reap(child);
	run_on_small_stack();
	with_all_blocked();
	return 0;
}
