#include "preload/sampler/rights/surroundings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "preload/blocking/sys.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/state/rights.h"
#include "preload/signal_safe/state/wake.h"

/*
 * Entering a mount namespace changes the root, so the root comes last. A user namespace is entered
 * by a process with one thread alone, and so by a new sampler.
 */
static const char *const links[] = { "ns/cgroup", "ns/ipc", "ns/uts", "ns/net", "ns/mnt", "root" };

enum { ROOT = PP_COUNT_OF(links) - 1, SAME = -1, UNREACHABLE = -2 };

/* SAME, UNREACHABLE, or a descriptor of what the model's link leads to. */
static long open_if_other(size_t link, bool is_needed)
{
	char path[PP_PROC_PATH_SIZE], own_path[PP_PROC_PATH_SIZE], first;
	struct stat status, own;

	pp_proc_thread_path(pp_rights.model_tid, links[link], path);
	pp_proc_thread_path(pp_sampler_tid, links[link], own_path);
	if (!is_needed && pp_sys(newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
	    pp_sys(newfstatat, AT_FDCWD, link == ROOT ? "/" : own_path, &own, 0) == 0 &&
	    status.st_dev == own.st_dev && status.st_ino == own.st_ino)
		return SAME;
	long fd = pp_sys(openat, AT_FDCWD, path, (link == ROOT ? O_PATH : O_RDONLY) | O_CLOEXEC);

	/* There is no link if the kernel lacks that kind of namespace, or the model is ending. */
	return fd >= 0						   ? fd
	       : pp_sys(readlinkat, AT_FDCWD, path, &first, 1) < 0 ? SAME
								   : UNREACHABLE;
}

static bool enter(size_t link, long fd)
{
	pp_proc_hold();
	if (link != ROOT)
		return pp_sys(setns, fd, 0) == 0;
	bool is_entered = pp_sys(fchdir, fd) == 0 && pp_sys(chroot, ".") == 0;

	return pp_sys(chdir, "/") == 0 && is_entered;
}

enum pp_following pp_surroundings_follow(bool checks_namespaces)
{
	char path[PP_PROC_PATH_SIZE];
	long fds[PP_COUNT_OF(links)];
	bool has_followed = true;

	if (!pp_proc_thread_path(pp_rights.model_tid, "", path) ||
	    pp_sys(faccessat, AT_FDCWD, path, F_OK) != 0)
		return PP_CANNOT_SEE;
	/* All are opened first, since /proc may be gone after any one of them is entered. */
	for (size_t i = 0; i < PP_COUNT_OF(links); i++)
		fds[i] = i == ROOT	     ? open_if_other(i, fds[i - 1] >= 0)
			 : checks_namespaces ? open_if_other(i, false)
					     : SAME;
	for (size_t i = 0; i < PP_COUNT_OF(links); i++) {
		has_followed =
			has_followed && (fds[i] == SAME || (fds[i] >= 0 && enter(i, fds[i])));
		if (fds[i] >= 0)
			pp_sys(close, fds[i]);
	}
	return has_followed ? PP_FOLLOWED : PP_CANNOT_FOLLOW;
}
