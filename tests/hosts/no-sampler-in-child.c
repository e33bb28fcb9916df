/* A JIT's child can start no thread, and gets no descriptor of the profiler's.
 * sampled: main;work
 */
#include "host.h"
#include "old_libc.h"
#include "filter.h"
#include <preprof.h>
#include <stddef.h>
FRAME void work(void)
{
	BURN(200);
}
/* Any clone fails, but for one that is a fork. */
static void forbid_threads(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone3, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SIGCHLD, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EAGAIN),
	};
	struct sock_fprog program = { sizeof code / sizeof *code, code };
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}
int main(void)
{
	static const char code[16];
	work();
	close_from(3);
	forbid_threads();
	TIMES(20) {
		preprof_code_load(
			&(struct preprof_code){ .name = "fresh", .address = code, .size = 16 });
		pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
		if (child == 0) {
			for (int fd = 3; fd < 10; fd++)
				REQUIRE(fcntl(fd, F_GETFD) < 0);
			_exit(0);
		}
		reap(child);
	}
	return 0;
}
