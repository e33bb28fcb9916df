/*
 * umount and mount, interposed. The recording's open files make their file system busy, so if one
 * of these fails for that reason, the files are closed and the call is made again. See
 * sampler/disk/release.h. Context: the program's threads.
 */
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "preload/blocking/lock.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/sampler/main/jobs.h"
#include "preload/signal_safe/state/process.h"

/* The other processes notice within a round, and stay away for longer than these take. */
enum { MAX_TRIES = 40 };
#define PAUSE_NS (10 * PP_MS_NS)

PP_INTERPOSE(mount);
PP_INTERPOSE(umount2);

struct busy_target {
	const char *path;
	int error; /* the program's errno */
	int tries;
	uint64_t device;
};

static long request_release(const struct busy_target *target, bool is_wanted)
{
	return pp_sampler_call(
		(struct pp_job){ pp_job_request_release, { (long)target->device, is_wanted } });
}

static bool find_device(struct busy_target *target)
{
	struct stat status;

	if (!pp_is_own_process() || pp_sys(newfstatat, AT_FDCWD, target->path, &status, 0) != 0)
		return false;
	target->device = status.st_dev;
	return true;
}

static bool should_retry(struct busy_target *target, int result)
{
	if (result == 0 || errno != EBUSY || !find_device(target))
		return false;
	bool is_wanted = target->tries < MAX_TRIES;
	/* It is asked anew each time, since processes may have begun meanwhile. */
	long in_use = request_release(target, is_wanted);

	if (!is_wanted)
		return false;
	/*
	 * With no recording there, one more try is for a file that the sampler had open for a
	 * moment.
	 */
	if (target->tries++ == 0 && in_use <= 0)
		target->tries = MAX_TRIES;
	else
		pp_sleep(PAUSE_NS);
	errno = target->error;
	return true;
}

PP_EXPORT int umount2(const char *path, int flags)
{
	struct busy_target target = { .path = path, .error = errno };
	int result;

	do
		result = PP_REAL(umount2)(path, flags);
	while (should_retry(&target, result));
	return result;
}

PP_EXPORT int umount(const char *path)
{
	return umount2(path, 0);
}

PP_EXPORT int mount(const char *source, const char *path, const char *type, unsigned long flags,
		    const void *options)
{
	struct busy_target target = { .path = path, .error = errno };
	int result;

	do
		result = PP_REAL(mount)(source, path, type, flags, options);
	while ((flags & MS_REMOUNT) && should_retry(&target, result));
	return result;
}
