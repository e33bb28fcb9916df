#include "analyze/base/file_calls.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static long open_path(long folder, const char *name, int flags)
{
	return or_errno(openat((int)folder, name, flags | O_PATH | O_CLOEXEC));
}

static long get_status(long folder, const char *name, struct stat *status_ret)
{
	return or_errno(
		fstatat((int)folder, name, status_ret, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH));
}

static long read_link(long link, char *text_ret, size_t size)
{
	return or_errno(readlinkat((int)link, "", text_ret, size));
}

static long make_folder(long folder, const char *name, unsigned mode)
{
	mode_t mask = umask(0);
	long result = or_errno(mkdirat((int)folder, name, mode));

	umask(mask);
	return result;
}

static void close_path(long fd)
{
	close((int)fd);
}

const struct pp_file_calls pp_tool_file_calls = {
	open_path, get_status, read_link, make_folder, close_path, geteuid,
};

const char *pp_file_error_text(int number)
{
	return number == PP_EFOREIGN ? PP_EFOREIGN_TEXT : g_strerror(number);
}

int pp_folder_reach(const char *path, unsigned mode)
{
	long folder = pp_path_open_folder(&pp_tool_file_calls, path, mode);

	if (folder < 0)
		return (int)-folder;
	close_path(folder);
	return 0;
}
