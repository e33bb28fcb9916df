/*
 * mlockall, interposed. The kernel holds the whole address space against RLIMIT_MEMLOCK, and ours
 * must not count. Context: the program's threads.
 */
#include <errno.h>
#include <sys/mman.h>

#include "preload/blocking/mailbox.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"

PP_INTERPOSE(mlockall);

PP_EXPORT int mlockall(int flags)
{
	int error = errno, result = PP_REAL(mlockall)(flags);

	if (!pp_is_own_process() || (result != 0 && errno != ENOMEM))
		return result;
	if (result == 0) {
		pp_sampler_call((struct pp_job){ .run = pp_job_unlock_own_memory });
	} else if (pp_sampler_call((struct pp_job){ pp_job_lock_hosts_memory,
						    { flags & MCL_ONFAULT } }) == 1) {
		errno = error;
		result = flags & MCL_FUTURE ? PP_REAL(mlockall)(flags & ~MCL_CURRENT) : 0;
	}
	if (result == 0)
		pp_new_memory_is_locked = flags & MCL_FUTURE;
	return result;
}
