/* After setuid no thread of the process is still root, and the profile goes on.
 * user: root
 * sampled: main;as_nobody
 */
#include "host.h"
#include <glob.h>
FRAME void as_nobody(void)
{
	BURN(400);
}
int main(void)
{
	glob_t tasks;
	REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
	REQUIRE(glob("/proc/self/task/*/status", 0, NULL, &tasks) == 0);
	TIMES((long)tasks.gl_pathc) {
		char text[4096] = "";
		REQUIRE(read(open(tasks.gl_pathv[turn_], O_RDONLY), text, sizeof text - 1) > 0);
		REQUIRE(strstr(text, "Uid:\t65534\t65534\t65534"));
	}
	as_nobody();
	return 0;
}
