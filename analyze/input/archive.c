#include "analyze/input/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "analyze/base/temp_dir.h"
#include "analyze/base/units.h"
#include "analyze/input/archive_check.h"

enum { MAX_MEMBERS = 1000000 };

typedef struct archive archive_reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_reader, archive_read_free)

static struct archive *open_archive(const char *path)
{
	struct archive *archive = archive_read_new();

	archive_read_support_format_tar(archive);
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
	if (archive_read_open_filename(archive, path, 64 << 10) != ARCHIVE_OK)
		g_clear_pointer(&archive, archive_read_free);
	return archive;
}

/* ARCHIVE_WARN means that a name is not valid in the locale. The member can still be read. */
static bool has_member(int status)
{
	return status == ARCHIVE_OK || status == ARCHIVE_WARN;
}

bool pp_is_archive_file(const char *path)
{
	g_autoptr(archive_reader) archive =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open_archive(path) : NULL;
	struct archive_entry *member;

	return archive && has_member(archive_read_next_header(archive, &member)) &&
	       g_str_has_prefix(archive_entry_pathname(member) ?: "", PP_ARCHIVE_TOP);
}

/* Only plain files are made, so no link can lead a later member out of the folder. */
static bool is_wanted(struct archive_entry *member)
{
	const char *name = archive_entry_pathname(member) ?: "";

	return archive_entry_filetype(member) == AE_IFREG && !archive_entry_hardlink(member) &&
	       !strstr(name, "/../") &&
	       (g_str_has_prefix(name, PP_ARCHIVE_RECORDINGS) ||
		g_str_has_prefix(name, PP_ARCHIVE_SYMBOLS));
}

/* Returns errno if writing fails, and sets `is_whole` if all of the member could be read. */
static int unpack_member(struct archive *archive, uint64_t size, const char *path, bool *is_whole)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct statvfs disk;

	if (g_mkdir_with_parents(folder, 0700) != 0 || statvfs(folder, &disk) != 0)
		return errno;
	if (disk.f_blocks > 0 && size / disk.f_frsize > disk.f_bavail)
		return ENOSPC;

	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0)
		return errno;
	*is_whole = archive_read_data_into_fd(archive, fd) == ARCHIVE_OK;
	close(fd);

	int failure = *is_whole ? 0 : archive_errno(archive);

	return failure == ENOSPC || failure == EDQUOT || failure == EFBIG ? failure : 0;
}

/* Whether this member is the first of another archive, given the names of those before it. */
static bool begins_another(const GPtrArray *names, bool was_checked, const char *name)
{
	return g_str_has_prefix(name, PP_ARCHIVE_RECORDINGS) && names->len > 0 &&
	       (was_checked || g_str_equal(name, names->pdata[0]));
}

static bool unpack_members(struct pp_recording *recording, const char *path, const char *folder,
			   GPtrArray *files, GError **error)
{
	g_autoptr(archive_reader) archive = open_archive(path);
	struct archive_entry *member;
	int status = ARCHIVE_FATAL;
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	bool is_whole = true, was_checked = false;

	for (size_t count = 1;
	     archive && is_whole && has_member(status = archive_read_next_header(archive, &member));
	     count++) {
		if (count > MAX_MEMBERS) {
			g_set_error(error, PP_READ_ERROR, 0, "%s has more than %s members", path,
				    pp_format_count(MAX_MEMBERS).text);
			return false;
		}
		const char *name = archive_entry_pathname(member) ?: "";

		if (begins_another(names, was_checked, name)) {
			pp_recording_warn(
				recording,
				"%s has a second archive joined to its end, which is not read; "
				"give each as an input of its own",
				path);
			return true;
		}
		if (!was_checked && g_str_equal(name, PP_ARCHIVE_CHECKSUMS)) {
			pp_archive_check(recording, archive, path, folder, names);
			was_checked = true;
		}
		if (!is_wanted(member))
			continue;
		g_ptr_array_add(names, g_strdup(name));

		g_autofree char *copy = g_build_filename(folder, name, NULL);
		int failure = unpack_member(archive, archive_entry_size(member), copy, &is_whole);

		if (failure) {
			g_set_error(error, PP_READ_ERROR, 0,
				    "cannot unpack %s into %s: %s; TMPDIR chooses the place", path,
				    g_get_tmp_dir(), g_strerror(failure));
			return false;
		}
		if (g_str_has_prefix(name, PP_ARCHIVE_RECORDINGS))
			g_ptr_array_add(files, g_steal_pointer(&copy));
		else if (!is_whole)
			unlink(copy);
	}
	if (status != ARCHIVE_EOF) {
		recording->is_damaged = true;
		pp_recording_warn(recording,
				  "%s is cut short or damaged; what precedes that is used", path);
	}
	return true;
}

bool pp_archive_unpack(struct pp_recording *recording, const char *path, GPtrArray *files,
		       pp_progress *progress, GError **error)
{
	struct pp_temp_dir *dir = pp_temp_dir_create(error);
	size_t count_before = files->len;

	if (!dir)
		return false;
	g_ptr_array_add(recording->temp_dirs, dir);
	if (progress)
		progress("unpacking", 0, 0);
	if (!unpack_members(recording, path, dir->path, files, error))
		return false;
	if (files->len == count_before) {
		g_set_error(error, PP_READ_ERROR, 0, "the archive %s holds no recording", path);
		return false;
	}
	g_ptr_array_add(recording->symbol_folders,
			g_build_filename(dir->path, PP_ARCHIVE_SYMBOLS, NULL));
	return true;
}
