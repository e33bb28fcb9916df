#include "preload/blocking/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "preload/blocking/sys.h"
#include "preload/signal_safe/pure/text.h"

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

long pp_make_folders(const char *path)
{
	long result = pp_sys(mkdirat, AT_FDCWD, path, 0700);
	char part[PATH_MAX];

	if (result == -ENOENT && pp_format(part, sizeof(part), "%s/", path)) {
		for (char *at = part + 1; *at; at++) {
			if (*at != '/')
				continue;
			*at = 0;
			result = pp_sys(mkdirat, AT_FDCWD, part, 0700);
			*at = '/';
			if (result < 0 && result != -EEXIST)
				break;
		}
	}
	return result == -EEXIST ? 0 : result;
}
