/* Setting a seccomp filter that gives one verdict for a list of calls. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

INLINE void forbid(const int *calls, int count, unsigned verdict, unsigned flags)
{
	struct sock_filter code[64] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };
	TIMES(count)
		code[1 + turn_] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[turn_],
							       count - turn_, 0);
	code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET, verdict);
	struct sock_fprog program = { count + 3, code };
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) == 0);
}
