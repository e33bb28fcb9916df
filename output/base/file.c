#include "output/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyze/base/file_calls.h"

static bool fail_because(const char *path, const char *cause, GError **error)
{
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot write %s: %s", path, cause);
	return false;
}

static bool fail(const char *path, int number, GError **error)
{
	return fail_because(path, pp_file_error_text(number), error);
}

static mode_t shared_mode(mode_t most)
{
	mode_t mask = umask(0);

	umask(mask);
	return most & ~mask;
}

static char *temporary_name(void)
{
	return g_strdup_printf(".preprof-%08x%08x", g_random_int(), g_random_int());
}

/* Where the file system allows, it has no name yet, so that nothing is left if we are killed. */
static bool open_temporary(struct pp_output *output, mode_t mode, GError **error)
{
	output->temporary = temporary_name();
	if (access("/proc/self/fd", F_OK) == 0)
		output->fd = openat(output->folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
	output->is_nameless = output->fd >= 0;
	if (!output->is_nameless)
		output->fd = openat(output->folder, output->temporary,
				    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (output->fd < 0)
		return fail(output->path, errno, error);
	/* A file system that has no modes refuses this, and is written to all the same. */
	fchmod(output->fd, mode);
	return true;
}

/* The user's own descriptor may lead anywhere: under sudo, to the pipe of another user's shell. */
static bool open_descriptor(struct pp_output *output, GError **error)
{
	output->fd =
		openat(output->folder, output->name, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	return output->fd >= 0 || fail(output->path, errno, error);
}

/* A device or a pipe. `status` is what was there a moment ago. */
static bool open_special(struct pp_output *output, const struct stat *status, GError **error)
{
	struct stat opened;

	if (S_ISFIFO(status->st_mode) && status->st_uid != 0 && status->st_uid != geteuid())
		return fail_because(output->path, "it is another user's pipe", error);
	output->fd =
		openat(output->folder, output->name, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (output->fd < 0 || fstat(output->fd, &opened) != 0)
		return fail(output->path, errno, error);
	return (opened.st_dev == status->st_dev && opened.st_ino == status->st_ino &&
		opened.st_uid == status->st_uid) ||
	       fail_because(output->path, "it was replaced while it was being opened", error);
}

/* In a sticky folder, only root and the owners of the file and of the folder may replace a file. */
static bool can_replace_others(int folder)
{
	struct stat status;

	return geteuid() == 0 || fstat(folder, &status) != 0 || !(status.st_mode & S_ISVTX) ||
	       status.st_uid == geteuid();
}

static bool open_named(struct pp_output *output, enum pp_privacy privacy, GError **error)
{
	mode_t mode = privacy == PP_PRIVATE ? 0600 : shared_mode(0666);
	struct stat status;

	if (pp_tool_file_calls.status(output->folder, output->name, &status) != 0)
		return open_temporary(output, mode, error);
	if (!S_ISREG(status.st_mode))
		return open_special(output, &status, error);
	if (status.st_uid != geteuid() && !can_replace_others(output->folder))
		return fail_because(output->path, "it is another user's file", error);
	if (status.st_uid == geteuid() && privacy == PP_SHARED)
		mode = status.st_mode & 0777;
	return open_temporary(output, mode, error);
}

static bool open_path(struct pp_output *output, enum pp_privacy privacy, GError **error)
{
	struct pp_path_end end;

	output->folder = (int)pp_path_open_parent(&pp_tool_file_calls, output->path, &end);
	if (output->folder < 0)
		return fail(output->path, -output->folder, error);
	output->name = g_strdup(end.name);
	return end.is_descriptor ? open_descriptor(output, error)
				 : open_named(output, privacy, error);
}

struct pp_output *pp_output_open(const char *path, enum pp_privacy privacy, GError **error)
{
	bool is_stdout = g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout");
	g_autoptr(pp_output) output = g_new(struct pp_output, 1);

	*output = (struct pp_output){ -1, -1, .path = g_strdup(is_stdout ? "to stdout" : path) };
	if (is_stdout) {
		fflush(stdout);
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	}
	if (is_stdout ? output->fd < 0 && !fail(output->path, errno, error)
		      : !open_path(output, privacy, error))
		return NULL;
	return g_steal_pointer(&output);
}

bool pp_output_publish(struct pp_output *output, GError **error)
{
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", output->fd);

	/* linkat replaces no file, so the temporary name is needed after all. */
	if (output->is_nameless &&
	    linkat(AT_FDCWD, self, output->folder, output->temporary, AT_SYMLINK_FOLLOW) != 0)
		return fail(output->path, errno, error);
	output->is_nameless = false;
	if (output->temporary &&
	    renameat(output->folder, output->temporary, output->folder, output->name) != 0)
		return fail(output->path, errno, error);
	g_clear_pointer(&output->temporary, g_free);
	return true;
}

void pp_output_close(struct pp_output *output)
{
	if (output->temporary)
		unlinkat(output->folder, output->temporary, 0);
	if (output->fd >= 0)
		close(output->fd);
	if (output->folder >= 0)
		close(output->folder);
	g_free(output->path);
	g_free(output->name);
	g_free(output->temporary);
	g_free(output);
}

bool pp_file_write(const char *path, enum pp_privacy privacy, pp_file_writer *writer,
		   const void *data, GError **error)
{
	g_autoptr(pp_output) output = pp_output_open(path, privacy, error);
	FILE *out = output ? fdopen(dup(output->fd), "wb") : NULL;

	if (!out)
		return output && fail(output->path, errno, error);
	bool is_written = writer(out, data, error);

	if (is_written && (fflush(out) != 0 || ferror(out)))
		is_written = fail(output->path, errno ?: EIO, error);
	if (fclose(out) != 0 && is_written)
		is_written = fail(output->path, errno, error);
	return is_written && pp_output_publish(output, error);
}

/* Empty `from`. While `is_well`, its files are moved to `to`; after a failure, deleted. */
static bool empty_into(int from, int to, const char *path, bool is_well, GError **error)
{
	DIR *entries = fdopendir(from);

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		const char *name = entry->d_name;
		g_autofree char *shown = g_build_filename(path, name, NULL);

		if (name[0] == '.')
			continue;
		is_well = is_well &&
			  (renameat(from, name, to, name) == 0 || fail(shown, errno, error));
		if (!is_well)
			unlinkat(from, name, 0);
	}
	if (entries)
		closedir(entries);
	return is_well;
}

static bool fill_folder(int folder, const char *path, pp_folder_writer *writer, const void *data,
			GError **error)
{
	g_autofree char *name = temporary_name(), *target = realpath(path, NULL);
	g_autofree char *temporary = g_build_filename(path, name, NULL);
	long failure = target ? pp_tool_file_calls.make_folder(folder, name, 0700) : -errno;

	if (failure)
		return fail(path, (int)-failure, error);
	int from = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	bool is_written = from < 0 ? fail(path, errno, error)
				   : empty_into(from, folder, path,
						writer(temporary, target, data, error), error);

	unlinkat(folder, name, AT_REMOVEDIR);
	return is_written;
}

bool pp_folder_write(const char *path, pp_folder_writer *writer, const void *data, GError **error)
{
	bool existed = g_file_test(path, G_FILE_TEST_EXISTS);
	int folder = (int)pp_path_open_folder(&pp_tool_file_calls, path, shared_mode(0777) | 0700);

	if (folder < 0)
		return fail(path, -folder, error);
	bool is_written = fill_folder(folder, path, writer, data, error);

	close(folder);
	if (!is_written && !existed)
		rmdir(path);
	return is_written;
}
