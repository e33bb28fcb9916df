/* Makes children and names in the way that its first argument says. */
#include "host.h"

#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>

FRAME void work(void)
{
	BURN(30);
}

/* Each worker ends by SIGTERM, from itself or from the parent. */
static void pool(int ends_itself)
{
	int done[2];
	char byte;

	REQUIRE(pipe(done) == 0);
	TIMES(10) {
		pid_t child = fork();

		if (child == 0) {
			work();
			if (ends_itself)
				kill(getpid(), SIGTERM);
			REQUIRE(write(done[1], "", 1) == 1);
			pause();
		}
		if (!ends_itself)
			REQUIRE(read(done[0], &byte, 1) == 1 && kill(child, SIGTERM) == 0);
		REQUIRE(waitpid(child, NULL, 0) == child);
	}
}

/* Runs ./app of the folder "inner", in each way that names it by a relative path. */
static void launch(void)
{
	int inner = open("inner", O_PATH);
	posix_spawn_file_actions_t by_name, by_descriptor;
	char *words[] = { "app", NULL };
	pid_t child;

	posix_spawn_file_actions_init(&by_name);
	posix_spawn_file_actions_addclose(&by_name, inner);
	posix_spawn_file_actions_addchdir_np(&by_name, "inner");
	posix_spawn_file_actions_init(&by_descriptor);
	posix_spawn_file_actions_addfchdir_np(&by_descriptor, inner);
	REQUIRE(posix_spawn(&child, "./app", &by_name, NULL, words, environ) == 0);
	reap(child);
	REQUIRE(posix_spawn(&child, "app", &by_descriptor, NULL, words, environ) == 0);
	reap(child);
	setenv("PATH", "/nowhere:inner:.", 1);
	REQUIRE(posix_spawnp(&child, "app", NULL, NULL, words, environ) == 0);
	reap(child);
	if ((child = fork()) == 0)
		_exit(fexecve(openat(inner, "app", O_RDONLY), words, environ));
	reap(child);
}

static void exit_at_once(void)
{
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

	if (child == 0)
		_exit(0);
	REQUIRE(waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED) == 0);
}

/* The grandchild is reaped by this process, which never saw it start. */
static void adopt(void)
{
	REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
	if (fork() == 0) {
		if (fork() == 0)
			work();
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
}

static void spawn_in_namespace(char *self)
{
	pid_t child;

	REQUIRE(unshare(CLONE_NEWPID) == 0);
	REQUIRE(posix_spawn(&child, self, NULL, NULL, (char *[]){ self, "work", NULL }, environ) ==
		0);
	reap(child);
}

/* Leaves the end of the old arguments behind the title, as careless servers do. */
static void take_title(char *area, const char *title)
{
	pid_t child = fork();

	if (child == 0) {
		memcpy(area, title, strlen(title) + 1);
		work();
		_exit(0);
	}
	reap(child);
}

static void *named(void *unused)
{
	prctl(PR_SET_NAME, "request-handler-pool-1");
	work();
	work();
	return unused;
}

static void drop_and_fork(void)
{
	REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
	pid_t child = fork();

	if (child == 0) {
		work();
		_exit(0);
	}
	reap(child);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (strcmp(mode, "killed") == 0 || strcmp(mode, "kill-themselves") == 0)
		pool(strcmp(mode, "killed") != 0);
	else if (strcmp(mode, "launch") == 0)
		launch();
	else if (strcmp(mode, "exit") == 0)
		exit_at_once();
	else if (strcmp(mode, "adopt") == 0)
		adopt();
	else if (strcmp(mode, "namespace") == 0)
		spawn_in_namespace(argv[0]);
	else if (strcmp(mode, "title") == 0)
		take_title(argv[0], getenv("TITLE"));
	else if (strcmp(mode, "thread") == 0)
		pthread_join(start(named), NULL);
	else if (strcmp(mode, "drop") == 0)
		drop_and_fork();
	else if (strcmp(mode, "work") == 0)
		work();
	return 0;
}
