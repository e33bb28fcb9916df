/* Calls that are given wild pointers fail with EFAULT, and do not crash.
 * sampled: main;work
 */
#include "host.h"
#include <errno.h>
#include <ucontext.h>

FRAME void work(void)
{
	BURN(60);
}

int main(void)
{
	char *const *volatile wild = (char *const *)8;
	char *const plain[] = { "true", NULL }, *const spoilt[] = { "A=b", (char *)8, NULL };
	const ucontext_t *volatile none = NULL;

	REQUIRE(execve("/bin/true", plain, wild) == -1 && errno == EFAULT);
	REQUIRE(execve("/bin/true", plain, spoilt) == -1 && errno == EFAULT);
	REQUIRE(execve("/bin/true", wild, plain + 1) == -1 && errno == EFAULT);
	REQUIRE(execvpe("true", spoilt, plain + 1) == -1 && errno == EFAULT);
	REQUIRE(setcontext(none) == -1 && errno == EFAULT);
	work();
	return 0;
}
