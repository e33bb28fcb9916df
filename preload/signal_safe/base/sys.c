#include "preload/signal_safe/base/sys.h"

#include <signal.h>
#include <sys/resource.h>

#include "preload/signal_safe/arch/arch.h"

long pp_sys_call(enum pp_syscall call, long a, long b, long c, long d, long e, long f)
{
	if (pp_seccomp_is_gating && !pp_seccomp_allows(call, (const long[]){ a, b, c, d, e, f }))
		return -EPERM;
	return pp_arch_syscall(call, a, b, c, d, e, f);
}

uint64_t pp_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	pp_sys(prlimit64, 0, resource, 0, &limit);
	return limit.rlim_cur;
}

uint64_t pp_block_signals(void)
{
	uint64_t all = UINT64_MAX, old = 0;

	pp_sys(rt_sigprocmask, SIG_SETMASK, &all, &old, 8);
	return old;
}

void pp_set_signal_mask(uint64_t mask)
{
	pp_sys(rt_sigprocmask, SIG_SETMASK, &mask, 0, 8);
}
