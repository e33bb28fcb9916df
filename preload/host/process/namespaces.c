/*
 * unshare and setns, interposed. Some of their uses demand a process with one thread, so for those
 * the sampler exits, and a new one starts afterwards. Context: the program's threads.
 */
#include <sched.h>

#include "preload/blocking/lock.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/process/seccomp.h"
#include "preload/host/requests/sampler.h"
#include "preload/signal_safe/state/component.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

enum { NEEDS_ONE_THREAD = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM };

PP_INTERPOSE(unshare);
PP_INTERPOSE(setns);

static void restart_sampler(void)
{
	int error = errno;

	pp_sampler_start();
	pp_seccomp_check_sampler();
	errno = error;
}

/* The kernel takes a thread off its list just after its id stops answering. */
static bool should_retry(int result, int *tries)
{
	if (result == 0 || errno != EINVAL || ++*tries > 3)
		return false;
	pp_sleep(PP_MS_NS / 5);
	return true;
}

/* No thread can be made after a new pid namespace is set, so that part waits for the sampler. */
PP_EXPORT int unshare(int flags)
{
	int later = flags & (CLONE_NEWPID | CLONE_NEWTIME), result, tries = 0;

	if (!(flags & NEEDS_ONE_THREAD) || !pp_sampler_join(PP_DETACH_SUSPEND, 0))
		return PP_REAL(unshare)(flags);
	do
		result = PP_REAL(unshare)(flags & ~later);
	while (should_retry(result, &tries));
	restart_sampler();
	return result == 0 && later ? PP_REAL(unshare)(later) : result;
}

/* Only some kinds want a lone thread, and the descriptor need not say which kind it is. */
PP_EXPORT int setns(int fd, int kinds)
{
	int error = errno, result = PP_REAL(setns)(fd, kinds), tries = 0;

	if (result == 0 || (errno != EINVAL && errno != EUSERS) ||
	    !pp_sampler_join(PP_DETACH_SUSPEND, 0))
		return result;
	do {
		errno = error;
		result = PP_REAL(setns)(fd, kinds);
	} while (should_retry(result, &tries));
	restart_sampler();
	return result;
}
