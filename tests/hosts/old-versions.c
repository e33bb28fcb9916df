/* The host was linked against an old glibc, whose posix_spawn runs a script with no #! line, and whose
 * pthread_kill fails for a thread that has ended.
 * sampled: main;afterwards
 */
#include "host.h"
#include <spawn.h>
#include <sys/stat.h>
#ifdef __aarch64__
/* Its first glibc already demands the line. */
#define SCRIPT "#!/bin/sh\nexit 0\n"
#define STAT_VERSION FIRST_LIBC
#define STAT_LAYOUT 0
#else
#define SCRIPT "exit 0\n"
#define STAT_VERSION "GLIBC_2.4"
#define STAT_LAYOUT 1
#endif
int __fxstatat(int version, int fd, const char *path, struct stat *status, int flags);
__asm__(".symver posix_spawn, posix_spawn@" FIRST_LIBC);
__asm__(".symver pthread_kill, pthread_kill@" FIRST_LIBC);
__asm__(".symver __fxstatat, __fxstatat@" STAT_VERSION);
static void *end(void *none)
{
	return none;
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	struct stat status;
	pid_t child;
	int fd = open("script", O_WRONLY | O_CREAT, 0700);
	REQUIRE(dprintf(fd, SCRIPT) > 0 && close(fd) == 0);
	REQUIRE(posix_spawn(&child, "./script", NULL, NULL, (char *[]){ "./script", NULL },
			    environ) == 0);
	reap(child);
	REQUIRE(__fxstatat(STAT_LAYOUT, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
		status.st_nlink == 3 && !dlerror());
	for (pthread_t thread = start(end); pthread_kill(thread, 0) == 0;)
		continue;
	afterwards();
	return 0;
}
