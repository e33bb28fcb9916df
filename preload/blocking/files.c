#include "preload/blocking/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "format/text.h"
#include "preload/blocking/sys.h"

long pp_read_file(int folder, const char *path, char *text_ret, size_t size)
{
	long fd = pp_sys(openat, folder, path, O_RDONLY | O_CLOEXEC), got = 1;
	size_t done = 0;

	text_ret[0] = 0;
	if (fd < 0)
		return fd;
	while (done < size - 1 && (got = pp_sys(read, fd, text_ret + done, size - 1 - done)) > 0)
		done += got;
	pp_sys(close, fd);
	text_ret[done] = 0;
	return got < 0 ? got : (long)done;
}

long pp_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		long wrote = pp_sys(write, fd, (const char *)bytes + done, size - done);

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

	pp_sys(lseek, fd, 0, SEEK_SET);
	while ((size = pp_sys(getdents64, fd, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				visit(entry->d_name, context);
			at += entry->d_reclen;
		}
	}
	return size;
}

void pp_set_mode(long fd, unsigned mode)
{
	struct stat status;
	char path[48];

	if (pp_sys(fstat, fd, &status) != 0 || (status.st_mode & 0777) == mode ||
	    pp_sys(fchmod, fd, mode) != -EBADF)
		return;
	/*
	 * fchmod refuses an O_PATH descriptor. "." needs the right to search, and /proc to be
	 * there.
	 */
	pp_format(path, sizeof(path), "/proc/thread-self/fd/%lu", fd);
	if (pp_sys(fchmodat, fd, ".", mode) != 0)
		pp_sys(fchmodat, AT_FDCWD, path, mode);
}

long pp_create_file(long folder, const char *name, int access)
{
	long fd = pp_sys(openat, folder, name, access | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		pp_set_mode(fd, 0600);
	return fd;
}

static long open_path(long folder, const char *name, int flags)
{
	return pp_sys(openat, folder, name, flags | O_PATH | O_CLOEXEC);
}

static long get_status(long folder, const char *name, struct stat *status_ret)
{
	return pp_sys(newfstatat, folder, name, status_ret, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

static long read_link(long link, char *text_ret, size_t size)
{
	return pp_sys(readlinkat, link, "", text_ret, size);
}

static long make_folder(long folder, const char *name, unsigned mode)
{
	long error = pp_sys(mkdirat, folder, name, mode);
	long made = error ?: open_path(folder, name, O_DIRECTORY | O_NOFOLLOW);

	if (made < 0)
		return made;
	pp_set_mode(made, mode);
	pp_sys(close, made);
	return 0;
}

static void close_path(long fd)
{
	pp_sys(close, fd);
}

static uint32_t get_user(void)
{
	return pp_sys(geteuid);
}

const struct pp_file_calls pp_library_file_calls = {
	open_path, get_status, read_link, make_folder, close_path, get_user,
};
