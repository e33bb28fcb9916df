/* The host makes user, mount and pid namespaces at once, and a child joins one by setns.
 * sampled: main;outside
 * sampled: main;own_namespaces;as_init
 * sampled: main;joined
 */
#include "host.h"
#include <sched.h>
FRAME void outside(void)
{
	BURN(200);
}
FRAME void as_init(void)
{
	BURN(200);
}
FRAME void joined(void)
{
	BURN(200);
}
static void put(const char *path, const char *format, int id)
{
	REQUIRE(dprintf(open(path, O_WRONLY), format, id) > 0);
}
static void own_namespaces(int ready)
{
	int uid = getuid(), gid = getgid();
	REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID) == 0);
	put("/proc/self/setgroups", "deny", 0);
	put("/proc/self/uid_map", "0 %d 1", uid);
	put("/proc/self/gid_map", "0 %d 1", gid);
	pid_t child = fork();
	if (child == 0) {
		REQUIRE(getpid() == 1);
		as_init();
		_exit(0);
	}
	reap(child);
	REQUIRE(write(ready, "", 1) == 1);
}
int main(void)
{
	int ends[2];
	char text[64];
	REQUIRE(pipe(ends) == 0);
	pid_t owner = getpid(), child = fork();
	if (child == 0) {
		REQUIRE(read(ends[0], text, 1) == 1);
		snprintf(text, sizeof text, "/proc/%d/ns/user", owner);
		REQUIRE(setns(open(text, O_RDONLY), 0) == 0);
		joined();
		_exit(0);
	}
	own_namespaces(ends[1]);
	outside();
	reap(child);
	return 0;
}
