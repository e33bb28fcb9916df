/* A JIT's child can start no thread, and gets no descriptor of the profiler's.
 * sampled: main;work
 */
#include "host.h"
#include "filter.h"
#include <preprof.h>
FRAME void work(void)
{
	BURN(200);
}
int main(void)
{
	static const int calls[] = { SYS_clone, SYS_clone3 };
	static const char code[16];
	work();
	closefrom(3);
	forbid(calls, 2, SECCOMP_RET_ERRNO | EAGAIN, 0);
	TIMES(20) {
		preprof_code_load(
			&(struct preprof_code){ .name = "fresh", .address = code, .size = 16 });
		pid_t child = syscall(SYS_fork);
		if (child == 0) {
			for (int fd = 3; fd < 10; fd++)
				REQUIRE(fcntl(fd, F_GETFD) < 0);
			_exit(0);
		}
		reap(child);
	}
	return 0;
}
