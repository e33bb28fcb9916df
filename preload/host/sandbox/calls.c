#include "preload/host/sandbox/calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "preload/host/requests/sampler.h"

static const struct pp_listed_call forms[] = {
	{ PP_CALL_clone, { CLONE_VFORK } },
	{ PP_CALL_clone, { PP_SAMPLER_CLONE_FLAGS } },
	{ PP_CALL_fcntl, { -1, F_DUPFD_CLOEXEC } },
	{ PP_CALL_fcntl, { -1, F_GETFL } },
	{ PP_CALL_fcntl, { -1, F_SETFL, O_ASYNC } },
	{ PP_CALL_fcntl, { -1, F_SETOWN_EX } },
	{ PP_CALL_fcntl, { -1, F_SETSIG, SIGURG } },
	{ PP_CALL_futex, { 1, FUTEX_WAIT_PRIVATE } },
	{ PP_CALL_futex, { 1, FUTEX_WAIT } },
	{ PP_CALL_getrusage, { RUSAGE_THREAD } },
	{ PP_CALL_ioctl, { -1, PERF_EVENT_IOC_PERIOD } },
	{ PP_CALL_madvise, { 0, 0, MADV_DONTNEED } },
	{ PP_CALL_madvise, { 0, 0, MADV_WIPEONFORK } },
	{ PP_CALL_mmap,
	  { 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK,
	    -1 } },
	{ PP_CALL_mmap, { 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1 } },
	{ PP_CALL_mprotect, { 0, 0, PROT_NONE } },
	{ PP_CALL_openat, { AT_FDCWD, 0, O_RDONLY | O_CLOEXEC } },
	{ PP_CALL_openat,
	  { AT_FDCWD, 0, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | O_NOFOLLOW, 0600 } },
	{ PP_CALL_prctl, { PR_GET_DUMPABLE } },
	{ PP_CALL_prctl, { PR_GET_NAME } },
	{ PP_CALL_prctl, { PR_SET_NAME } },
	{ PP_CALL_prlimit64, { 0, RLIMIT_NOFILE } },
	{ PP_CALL_socket, { AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK } },
};

static const uint16_t numbers[] = {
#define PP_SYSCALL(name, class) PP_CALL_##name,
#include "preload/signal_safe/base/syscalls.def"
#undef PP_SYSCALL
};

static bool has_form(unsigned number)
{
	for (size_t i = 0; i < PP_COUNT_OF(forms); i++) {
		if (forms[i].number == number)
			return true;
	}
	return false;
}

/* -1 is no valid descriptor, address, size or set of flags, and to setresuid it means no change. */
bool pp_listed_call(size_t index, struct pp_listed_call *call_ret)
{
	if (index < PP_COUNT_OF(forms)) {
		*call_ret = forms[index];
		return true;
	}
	index -= PP_COUNT_OF(forms);
	for (size_t i = 0; i < PP_COUNT_OF(numbers); i++) {
		if (!has_form(numbers[i]) && index-- == 0) {
			*call_ret =
				(struct pp_listed_call){ numbers[i], { -1, -1, -1, -1, -1, -1 } };
			return true;
		}
	}
	return false;
}

bool pp_call_is_essential(enum pp_syscall number)
{
	static const uint16_t essential[] = {
		PP_CALL_clock_gettime,	 PP_CALL_clone,
		PP_CALL_close,		 PP_CALL_exit,
		PP_CALL_exit_group,	 PP_CALL_futex,
		PP_CALL_getpid,		 PP_CALL_gettid,
		PP_CALL_madvise,	 PP_CALL_mmap,
		PP_CALL_munmap,		 PP_CALL_newfstatat,
		PP_CALL_openat,		 PP_CALL_prlimit64,
		PP_CALL_pwrite64,	 PP_CALL_read,
		PP_CALL_rt_sigaction,	 PP_CALL_rt_sigprocmask,
		PP_CALL_rt_sigqueueinfo, PP_CALL_rt_sigreturn,
		PP_CALL_rt_sigtimedwait, PP_CALL_rt_tgsigqueueinfo,
		PP_CALL_sigaltstack,	 PP_CALL_tgkill,
		PP_CALL_wait4,
	};

	for (size_t i = 0; i < PP_COUNT_OF(essential); i++) {
		if (essential[i] == number)
			return true;
	}
	return false;
}
