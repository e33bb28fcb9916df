/* The host was linked against an old glibc, whose posix_spawn runs a script with no #! line, and whose
 * pthread_kill fails for a thread that has ended.
 * sampled: main;afterwards
 */
#include "host.h"
#include <spawn.h>
#include <sys/stat.h>
int __fxstatat(int version, int fd, const char *path, struct stat *status, int flags);
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver pthread_kill, pthread_kill@GLIBC_2.2.5");
static void *end(void *none)
{
	return none;
}
__asm__(".symver __fxstatat, __fxstatat@GLIBC_2.4");
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	struct stat status;
	pid_t child;
	int fd = open("script", O_WRONLY | O_CREAT, 0700);
	REQUIRE(write(fd, "exit 0\n", 7) == 7 && close(fd) == 0);
	REQUIRE(posix_spawn(&child, "./script", NULL, NULL, (char *[]){ "./script", NULL },
			    environ) == 0);
	reap(child);
	REQUIRE(__fxstatat(1, AT_FDCWD, "/proc/self/task", &status, 0) == 0 &&
		status.st_nlink == 3 && !dlerror());
	for (pthread_t thread = start(end); pthread_kill(thread, 0) == 0;)
		continue;
	afterwards();
	return 0;
}
