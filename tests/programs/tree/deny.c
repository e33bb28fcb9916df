/*
 * Runs its arguments with ptrace and perf events denied, but for ALLOWS_PTRACE or ALLOWS_PERF. With
 * AS_LINUX_4_18, the calls that came later are unknown.
 */
#include "host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define DENY(call)                                                                                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)

int main(int argc, char **argv)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
#ifdef AS_LINUX_4_18
		BPF_JUMP(BPF_JMP | BPF_JGE, SYS_pidfd_send_signal, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS),
#endif
#ifndef ALLOWS_PERF
		DENY(SYS_perf_event_open),
#endif
#ifndef ALLOWS_PTRACE
		DENY(SYS_ptrace),
		DENY(SYS_process_vm_readv),
#endif
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	REQUIRE(argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	return execv(argv[1], argv + 1);
}
