/* The program signals each thread in /proc/self/task and waits for its answer, and counts them as Chromium does.
 * sampled: main;afterwards
 */
#include "host.h"
#include "old_libc.h"
#include <dirent.h>
#include <sys/stat.h>
static _Atomic int answers;
static void answer(int number)
{
	answers += number == SIGUSR1;
}
FRAME void afterwards(void)
{
	BURN(100);
}
int main(void)
{
	int asked = 0;
	DIR *tasks = opendir("/proc/self/task");
	signal(SIGUSR1, answer);
	for (struct dirent *entry; (entry = readdir(tasks));)
		asked += atoi(entry->d_name) > 0 &&
			 tgkill(getpid(), atoi(entry->d_name), SIGUSR1) == 0;
	TIMES(200)
		if (answers < asked)
			usleep(10000);
	REQUIRE(answers == asked);
	struct stat status;
	REQUIRE(fstat(dirfd(tasks), &status) == 0 && status.st_nlink == 3);
	REQUIRE(stat("/proc/self/task/", &status) == 0 && status.st_nlink == 3);
	afterwards();
	return 0;
}
