/* A program that is not profiled inherits the masks and ignored signals that the host set.
 * sampled: main;after_longjmp
 */
#include "host.h"
#include <setjmp.h>
#include <spawn.h>
static char *nothing[] = { NULL };
static sigjmp_buf back;
FRAME void after_longjmp(void)
{
	BURN(200);
}
static int is_blocked(void)
{
	sigset_t set;
	return sigprocmask(SIG_BLOCK, NULL, &set) == 0 && sigismember(&set, SIGURG);
}
static void *in_thread(void *none)
{
	REQUIRE(is_blocked());
	return none;
}
static void expect(char *program, char *state)
{
	char *words[] = { program, state, NULL };
	pid_t child = fork();
	if (child == 0)
		_exit(execve(program, words, nothing));
	reap(child);
	if ((child = vfork()) == 0)
		_exit(execve(program, words, nothing));
	reap(child);
	if (state[1] == '-') {
		REQUIRE(posix_spawn(&child, program, NULL, NULL, words, nothing) == 0);
		reap(child);
	}
}
int main(int count, char **words)
{
	sigset_t all;
	if (count > 1) {
		REQUIRE(is_blocked() == (words[1][0] == 'b'));
		REQUIRE((signal(SIGURG, SIG_DFL) == SIG_IGN) == (words[1][1] == 'i'));
		/* Before glibc 2.32 sigisemptyset reads more than sigpending writes. */
		sigemptyset(&all);
		return sigpending(&all) != 0 || !sigisemptyset(&all);
	}
	expect(words[0], "--");
	sigfillset(&all);
	if (!sigsetjmp(back, 1)) {
		sigprocmask(SIG_BLOCK, &all, NULL);
		pthread_join(start(in_thread), NULL);
		expect(words[0], "b-");
		siglongjmp(back, 1);
	}
	REQUIRE(!is_blocked());
	signal(SIGURG, SIG_IGN);
	expect(words[0], "-i");
	REQUIRE(execv("/", words) == -1);
	after_longjmp();
	return 0;
}
