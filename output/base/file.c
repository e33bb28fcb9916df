#include "output/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(const char *path, int number, GError **error)
{
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(number), "cannot write %s: %s",
		    path, g_strerror(number));
	return false;
}

/* Closes `out`, unless it is stdout. */
static bool fill(FILE *out, const char *path, pp_file_writer *writer, const void *data,
		 GError **error)
{
	if (!out)
		return fail(path, errno, error);
	bool is_written = writer(out, data, error);

	if (is_written && (fflush(out) != 0 || ferror(out)))
		is_written = fail(path, errno ?: EIO, error);
	if (out == stdout)
		clearerr(out);
	else if (fclose(out) != 0 && is_written)
		is_written = fail(path, errno, error);
	return is_written;
}

bool pp_file_write(const char *path, pp_file_writer *writer, const void *data, GError **error)
{
	struct stat status;

	if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
		return fill(stdout, "to stdout", writer, data, error);
	bool exists = stat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode))
		return fill(fopen(path, "wbe"), path, writer, data, error);

	/* A link stays, and the file that it leads to is replaced. */
	g_autofree char *target = realpath(path, NULL) ?: g_strdup(path);
	g_autofree char *folder = g_path_get_dirname(target);
	g_autofree char *temporary = g_build_filename(folder, ".preprof-XXXXXX", NULL);
	int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
				exists ? status.st_mode & 0777 : 0666);

	if (fd < 0)
		return fail(path, errno, error);
	if (fill(fdopen(fd, "wb"), path, writer, data, error) &&
	    (rename(temporary, target) == 0 || fail(path, errno, error)))
		return true;
	unlink(temporary);
	return false;
}

/* Remove `folder`. While `is_well`, its files are moved to `target`; after a failure, deleted. */
static bool empty_into(const char *folder, const char *target, bool is_well, GError **error)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *from = g_build_filename(folder, name, NULL);
		g_autofree char *to = g_build_filename(target, name, NULL);

		is_well = is_well && (rename(from, to) == 0 || fail(to, errno, error));
		if (!is_well)
			unlink(from);
	}
	rmdir(folder);
	return is_well;
}

bool pp_folder_write(const char *path, pp_folder_writer *writer, const void *data, GError **error)
{
	bool existed = g_file_test(path, G_FILE_TEST_EXISTS);

	if (g_mkdir_with_parents(path, 0777) != 0)
		return fail(path, errno, error);
	g_autofree char *target = realpath(path, NULL);
	g_autofree char *temporary = g_build_filename(path, ".preprof-XXXXXX", NULL);
	bool is_written = target && g_mkdtemp(temporary)
				  ? empty_into(temporary, target,
					       writer(temporary, target, data, error), error)
				  : fail(path, errno, error);

	if (!is_written && !existed)
		rmdir(path);
	return is_written;
}
