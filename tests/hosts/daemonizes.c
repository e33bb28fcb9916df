/* A service confines itself: another root, groups and user, no new files. No thread keeps a right.
 * user: root
 * mode: wall
 * running: main;confined 240 360
 * blocked: main;waiting;[^;]*poll 250 400
 */
#include "host.h"
#include <dirent.h>
#include <grp.h>
#include <sys/resource.h>
FRAME void confined(void)
{
	BURN(300);
}
FRAME void waiting(void)
{
	poll(NULL, 0, 300);
}
int main(void)
{
	DIR *tasks = opendir("/proc/self/task");
	REQUIRE(chroot(".") == 0 && chdir("/") == 0 && setgroups(1, &(gid_t){ 4321 }) == 0);
	REQUIRE(setresgid(65534, 65534, 65534) == 0 && setresuid(65534, 65534, 65534) == 0);
	for (struct dirent *task; (task = readdir(tasks));) {
		char text[4096] = "";
		if (task->d_name[0] == '.')
			continue;
		REQUIRE(read(openat(openat(dirfd(tasks), task->d_name, O_PATH), "status", O_RDONLY),
			     text, sizeof text - 1) > 0);
		REQUIRE(strstr(text, "Gid:\t65534\t65534\t65534") &&
			strstr(text, "Groups:\t4321 \n"));
		REQUIRE(strstr(text, "CapPrm:\t0000000000000000"));
	}
	REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }) == 0);
	confined();
	waiting();
	return 0;
}
