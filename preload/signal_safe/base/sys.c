#include "preload/signal_safe/base/sys.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "preload/signal_safe/pure/text.h"

uint64_t pp_clock_ns(int clock)
{
	struct timespec now = { 0 };

	pp_sys(SYS_clock_gettime, clock, &now);
	return now.tv_sec * PP_SECOND_NS + now.tv_nsec;
}

void *pp_map(size_t size)
{
	long result = pp_sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	return result < 0 ? NULL : (void *)result;
}

void pp_unmap(void *memory, size_t size)
{
	pp_sys(SYS_munmap, memory, size);
}

/* The kernel reads the new mask before it looks at `how`. */
bool pp_is_readable(uint64_t avma)
{
	return avma >= PP_PAGE_SIZE &&
	       pp_sys(SYS_rt_sigprocmask, -1, avma & ~UINT64_C(7), 0, 8) == -EINVAL;
}

long pp_read_file(int folder, const char *path, char *text_ret, size_t size)
{
	long fd = pp_sys(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC), got = 1;
	size_t done = 0;

	text_ret[0] = 0;
	if (fd < 0)
		return fd;
	while (done < size - 1 &&
	       (got = pp_sys(SYS_read, fd, text_ret + done, size - 1 - done)) > 0)
		done += got;
	pp_sys(SYS_close, fd);
	text_ret[done] = 0;
	return got < 0 ? got : (long)done;
}

long pp_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		long wrote = pp_sys(SYS_write, fd, (const char *)bytes + done, size - done);

		if (wrote <= 0)
			return wrote < 0 ? wrote : -ENOSPC;
		done += wrote;
	}
	return 0;
}

long pp_list_folder(int fd, void (*visit)(const char *name, void *context), void *context)
{
	_Alignas(struct dirent64) char entries[4096];
	long size;

	pp_sys(SYS_lseek, fd, 0, SEEK_SET);
	while ((size = pp_sys(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				visit(entry->d_name, context);
			at += entry->d_reclen;
		}
	}
	return size;
}

long pp_make_folders(const char *path)
{
	long result = pp_sys(SYS_mkdirat, AT_FDCWD, path, 0700);
	char part[PATH_MAX];

	if (result == -ENOENT && pp_format(part, sizeof(part), "%s/", path)) {
		for (char *at = part + 1; *at; at++) {
			if (*at != '/')
				continue;
			*at = 0;
			result = pp_sys(SYS_mkdirat, AT_FDCWD, part, 0700);
			*at = '/';
			if (result < 0 && result != -EEXIST)
				break;
		}
	}
	return result == -EEXIST ? 0 : result;
}

uint64_t pp_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	pp_sys(SYS_prlimit64, 0, resource, 0, &limit);
	return limit.rlim_cur;
}

uint64_t pp_block_signals(void)
{
	uint64_t all = UINT64_MAX, old = 0;

	pp_sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, 8);
	return old;
}

void pp_set_signal_mask(uint64_t mask)
{
	pp_sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, 8);
}

void pp_sleep(uint64_t duration_ns)
{
	const struct timespec duration = pp_timespec(duration_ns);

	pp_sys(SYS_nanosleep, &duration, NULL);
}

/* Not private, since the kernel's wake-up at a thread's end is not. */
long pp_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_ns)
{
	const struct timespec timeout = pp_timespec(timeout_ns);

	return pp_sys(SYS_futex, word, FUTEX_WAIT, value, timeout_ns == PP_NEVER ? NULL : &timeout);
}

void pp_futex_wake(_Atomic uint32_t *word)
{
	pp_sys(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

enum { FREE, TAKEN, CONTENDED };

bool pp_try_lock(pp_lock_t *lock)
{
	uint32_t expected = FREE;

	return atomic_compare_exchange_strong(lock, &expected, TAKEN);
}

void pp_lock(pp_lock_t *lock)
{
	if (pp_try_lock(lock))
		return;
	/* With a timeout, since a filter may keep the holder from waking us. */
	while (atomic_exchange(lock, CONTENDED) != FREE)
		pp_futex_wait(lock, CONTENDED, 100 * PP_MS_NS);
}

void pp_unlock(pp_lock_t *lock)
{
	if (atomic_exchange(lock, FREE) == CONTENDED)
		pp_sys(SYS_futex, lock, FUTEX_WAKE, 1);
}
