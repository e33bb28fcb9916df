/*
 * stat and its forms, interposed. Sandboxes such as Chromium's check that the process has one
 * thread by the link count of /proc/self/task, so that no thread is left outside. The sampler
 * follows or leaves (signal_safe/state/rights.h), and so is not counted. Context: the program's
 * threads.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/interpose.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

/* Programs that were linked against glibc before 2.33 call these. */
int __xstat(int version, const char *path, struct stat *status);
int __xstat64(int version, const char *path, struct stat64 *status);
int __fxstat(int version, int fd, struct stat *status);
int __fxstat64(int version, int fd, struct stat64 *status);
int __fxstatat(int version, int fd, const char *path, struct stat *status, int flags);
int __fxstatat64(int version, int fd, const char *path, struct stat64 *status, int flags);

/* By way of that /proc's own "self", since it may be an outer pid namespace's, with other ids. */
static __attribute__((noinline)) bool is_own_task_folder(uint64_t inode, int folder,
							 const char *path)
{
	char own_path[128];
	struct stat own;

	return pp_format(own_path, sizeof(own_path), "%s/../../self/task",
			 path && *path ? path : ".") &&
	       pp_sys(newfstatat, folder, own_path, &own, 0) == 0 && own.st_ino == inode &&
	       pp_is_own_process();
}

static bool may_count_sampler(unsigned mode, uint64_t size, uint64_t links)
{
	return mode == (S_IFDIR | 0555) && size == 0 && links >= 4 && pp_sampler_tid != 0 &&
	       pp_is_active();
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define DEFINE_STAT(name, parameters, arguments, folder, path)                                     \
	PP_EXPORT int name parameters                                                              \
	{                                                                                          \
		int result = PP_REAL(name) arguments;                                              \
                                                                                                   \
		if (result == 0 &&                                                                 \
		    may_count_sampler(status->st_mode, status->st_size, status->st_nlink) &&       \
		    is_own_task_folder(status->st_ino, folder, path))                              \
			status->st_nlink--;                                                        \
		return result;                                                                     \
	}

/* `type` is stat or stat64, and `suffix` nothing or 64. */
#define DEFINE_STATS(type, suffix)                                                                 \
	PP_INTERPOSE(stat##suffix);                                                                \
	DEFINE_STAT(stat##suffix, (const char *path, struct type *status), (path, status),         \
		    AT_FDCWD, path)                                                                \
	PP_INTERPOSE(fstat##suffix);                                                               \
	DEFINE_STAT(fstat##suffix, (int fd, struct type *status), (fd, status), fd, NULL)          \
	PP_INTERPOSE(fstatat##suffix);                                                             \
	DEFINE_STAT(fstatat##suffix, (int fd, const char *path, struct type *status, int flags),   \
		    (fd, path, status, flags), fd, path)                                           \
	PP_INTERPOSE_VERSION(__xstat##suffix, PP_FIRST_LIBC_VERSION);                              \
	DEFINE_STAT(__xstat##suffix, (int version, const char *path, struct type *status),         \
		    (version, path, status), AT_FDCWD, path)                                       \
	PP_INTERPOSE_VERSION(__fxstat##suffix, PP_FIRST_LIBC_VERSION);                             \
	DEFINE_STAT(__fxstat##suffix, (int version, int fd, struct type *status),                  \
		    (version, fd, status), fd, NULL)                                               \
	PP_INTERPOSE_VERSION(__fxstatat##suffix, PP_EARLY_LIBC_VERSION("GLIBC_2.4"));              \
	DEFINE_STAT(__fxstatat##suffix,                                                            \
		    (int version, int fd, const char *path, struct type *status, int flags),       \
		    (version, fd, path, status, flags), fd, path)
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_STATS(stat, )
DEFINE_STATS(stat64, 64)

PP_INTERPOSE(statx);

PP_EXPORT int statx(int fd, const char *path, int flags, unsigned wanted, struct statx *status)
{
	int result = PP_REAL(statx)(fd, path, flags, wanted, status);

	if (result == 0 &&
	    may_count_sampler(status->stx_mode, status->stx_size, status->stx_nlink) &&
	    is_own_task_folder(status->stx_ino, fd, path))
		status->stx_nlink--;
	return result;
}
