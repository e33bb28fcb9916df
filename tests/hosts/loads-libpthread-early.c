/* A constructor that runs before the library's loads plugins. Before glibc 2.34 one brings libpthread, and before 2.30 the other its own tgkill.
 * before: cc $FLAGS -shared -fPIC -DTHREADS -Wl,-z,now $SOURCE -o threads.so
 * before: cc $FLAGS -shared -fPIC -DSUBSTITUTE -Wl,-z,now $SOURCE -o substitute.so
 * before: cc $FLAGS -shared -fPIC -DLOADER $SOURCE -o libloader.so
 * build: -L. -lloader -Wl,-rpath,$ORIGIN,--as-needed -lc
 * sampled: start_thread;in_thread
 */
#include "host.h"
#include <sys/syscall.h>
#if defined(THREADS)
FRAME void *in_thread(void *none)
{
	BURN(100);
	return none;
}
void run(void)
{
	pthread_join(start(in_thread), NULL);
}
#elif defined(SUBSTITUTE)
FRAME int tgkill(pid_t pid, pid_t tid, int number)
{
	return syscall(SYS_tgkill, pid, tid, number);
}
void run(void)
{
	REQUIRE(tgkill(getpid(), getpid(), 0) == 0);
}
#elif defined(LOADER)
static void (*runs[2])(void);
__attribute__((constructor)) static void load(void)
{
	/* At this first interposed call, the library looks up the real functions. */
	signal(SIGPIPE, SIG_DFL);
	runs[0] = dlsym(dlopen("./threads.so", RTLD_NOW), "run");
	runs[1] = dlsym(dlopen("./substitute.so", RTLD_NOW), "run");
}
void run_plugins(void)
{
	TIMES(2)
		runs[turn_]();
}
#else
#pragma weak pthread_create
void run_plugins(void);
int main(void)
{
	REQUIRE(!pthread_create == !dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_create"));
	run_plugins();
	return 0;
}
#endif
