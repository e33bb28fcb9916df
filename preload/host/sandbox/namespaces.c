/*
 * chroot, unshare and setns, interposed. The sampler follows its model. Some uses demand a process
 * with one thread, so for those it exits, and a new one starts afterwards.
 * Context: the program's threads.
 */
#include <sched.h>
#include <unistd.h>

#include "preload/blocking/lock.h"
#include "preload/blocking/mailbox.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/step_aside.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/rights.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

enum { NEEDS_ONE_THREAD = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM };

PP_INTERPOSE(unshare);
PP_INTERPOSE(setns);

PP_INTERPOSE(chroot);

enum { CONFINING = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP };

/* Returns `result`, which is that of the host's call. */
static int follow(int result)
{
	if (result == 0 && pp_is_own_process() &&
	    pp_sampler_call((struct pp_job){ .run = pp_job_follow_surroundings }) != 0)
		pp_sampler_stop("the recording ends here, since the sampler thread could not "
				"follow the program into its root directory or namespaces");
	return result;
}

/* Threads share their root as a rule, so this may have changed the model's. */
PP_EXPORT int chroot(const char *path)
{
	return follow(PP_REAL(chroot)(path));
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

	if (!(flags & NEEDS_ONE_THREAD) || !pp_step_aside()) {
		result = PP_REAL(unshare)(flags);
		return (flags & CONFINING) && pp_rights_is_model() ? follow(result) : result;
	}
	do
		result = PP_REAL(unshare)(flags & ~later);
	while (should_retry(result, &tries));
	pp_step_back();
	return result == 0 && later ? PP_REAL(unshare)(later) : result;
}

/* Only some kinds want a lone thread, and the descriptor need not say which kind it is. */
PP_EXPORT int setns(int fd, int kinds)
{
	int error = errno, result = PP_REAL(setns)(fd, kinds), tries = 0;

	if (result == 0)
		return pp_rights_is_model() ? follow(result) : result;
	if ((errno != EINVAL && errno != EUSERS) || !pp_step_aside())
		return result;
	do {
		errno = error;
		result = PP_REAL(setns)(fd, kinds);
	} while (should_retry(result, &tries));
	pp_step_back();
	return result;
}
