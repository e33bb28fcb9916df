/* The host asks which functions it has, and gets the truth. Before glibc 2.34 it has no libpthread until it loads a plugin.
 * before: cc $FLAGS -shared -fPIC -DPLUGIN $SOURCE -o plugin.so
 * build: -Wl,--as-needed -lc
 * sampled: main;before_threads
 * sampled: start_thread;with_signals_blocked
 */
#include "host.h"
#include <sys/stat.h>
#ifdef PLUGIN
FRAME void *with_signals_blocked(void *none)
{
	sigset_t all;
	sigfillset(&all);
	REQUIRE(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
	BURN(100);
	return none;
}
static void *wait_for_child(void *none)
{
	wait(NULL);
	return none;
}
void run_threads(void)
{
	void *result;
	pid_t child = fork();
	if (child == 0)
		_exit(sleep(100));
	pthread_t waiter = start(wait_for_child);
	pthread_join(start(with_signals_blocked), NULL);
	REQUIRE(pthread_cancel(waiter) == 0 && pthread_join(waiter, &result) == 0 &&
		result == PTHREAD_CANCELED);
	REQUIRE(kill(child, SIGKILL) == 0 && wait(NULL) == child);
}
#else
#pragma weak _Fork
#pragma weak pthread_create
#pragma weak pthread_kill
#pragma weak statx
static void *libc;
static int is_as_in_libc(const char *name, void *found)
{
	return !found == !dlsym(libc, name);
}
FRAME void before_threads(void)
{
	sigset_t all, old;
	sigfillset(&all);
	REQUIRE(sigprocmask(SIG_BLOCK, &all, &old) == 0);
	BURN(100);
	REQUIRE(sigprocmask(SIG_SETMASK, &old, NULL) == 0);
}
int main(void)
{
	static const char *const names[] = {
		"_Fork",	"epoll_pwait2",	   "execveat",	   "pthread_create",
		"pthread_kill", "pthread_sigmask", "stat",	   "statx",
		"tgkill",	"thrd_create",	   "timer_create",
	};
	libc = dlopen("libc.so.6", RTLD_NOW);
	TIMES(sizeof names / sizeof *names)
		REQUIRE(is_as_in_libc(names[turn_], dlsym(RTLD_DEFAULT, names[turn_])));
	REQUIRE(is_as_in_libc("_Fork", _Fork) && is_as_in_libc("statx", statx));
	REQUIRE(is_as_in_libc("pthread_create", pthread_create) &&
		is_as_in_libc("pthread_kill", pthread_kill));
	REQUIRE(!dlopen("libpthread.so.0", RTLD_NOW | RTLD_NOLOAD));
	before_threads();
	((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "run_threads"))();
	return 0;
}
#endif
