#include "outside/sampling/calls.h"

#include <glib.h>
#include <sys/syscall.h>

#include "outside/arch/arch.h"
#include "outside/stop/procfs.h"

#define IS_AMONG(number, list) is_among(number, list, G_N_ELEMENTS(list))

static bool is_among(int64_t number, const int *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (number == numbers[i])
			return true;
	}
	return false;
}

bool pp_call_is_wait(int64_t number)
{
	static const int waits[] = { SYS_futex,		  SYS_ppoll,	     SYS_pselect6,
				     SYS_epoll_pwait,	  SYS_epoll_pwait2,  SYS_nanosleep,
				     SYS_clock_nanosleep, SYS_wait4,	     SYS_waitid,
				     SYS_rt_sigtimedwait, SYS_rt_sigsuspend, SYS_restart_syscall,
				     SYS_clone,		  SYS_clone3,	     PP_OLD_WAITS };

	return IS_AMONG(number, waits);
}

bool pp_call_is_fragile(int64_t number, int tid, int fd)
{
	static const int always[] = { SYS_epoll_pwait,	   SYS_epoll_pwait2, SYS_rt_sigtimedwait,
				      SYS_semop,	   SYS_semtimedop,   SYS_io_getevents,
				      SYS_io_uring_enter,  SYS_accept,	     SYS_accept4,
				      SYS_connect,	   SYS_recvfrom,     SYS_recvmsg,
				      SYS_recvmmsg,	   SYS_sendto,	     SYS_sendmsg,
				      SYS_sendmmsg,	   SYS_sendfile,     SYS_splice,
				      PP_OLD_FRAGILE_CALLS };
	static const int reads[] = { SYS_read, SYS_readv }, writes[] = { SYS_write, SYS_writev };
	bool is_write = IS_AMONG(number, writes);
	struct pp_tracee_file file;

	if (!is_write && !IS_AMONG(number, reads))
		return IS_AMONG(number, always);
	return pp_procfs_file(tid, fd, &file) &&
	       (S_ISSOCK(file.type) || (is_write && !S_ISREG(file.type)));
}
