#include "output/export/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "analyze/input/archive.h"
#include "analyze/input/runs.h"
#include "format/files/binary_keys.h"
#include "format/files/run_names.h"
#include "output/base/file.h"

typedef struct archive archive_writer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_writer, archive_write_free)

struct archive_plan {
	const char *path;
	GPtrArray *names, *member_paths; /* of the members, in order */
	GHashTable *taken;		 /* names */
	pp_progress *progress;
	struct pp_archive_totals *totals;
};

/* Takes `name`. */
static bool plan(struct archive_plan *packing, char *name, const char *member_path)
{
	if (g_hash_table_contains(packing->taken, name)) {
		g_free(name);
		return false;
	}
	g_hash_table_add(packing->taken, name);
	g_ptr_array_add(packing->names, name);
	g_ptr_array_add(packing->member_paths, (void *)member_path);
	return true;
}

/* A binary with neither build id nor key is known by the path that it was recorded under. */
static char *folder_of(const struct pp_binary *binary)
{
	g_autofree char *path = g_canonicalize_filename(pp_binary_path(binary), "/");

	if (*pp_binary_build_id(binary))
		return g_build_filename("build-id", pp_binary_build_id(binary), NULL);
	return *pp_binary_key_text(binary)
		       ? g_build_filename("key", pp_binary_key_text(binary), NULL)
		       : g_path_get_dirname(path);
}

/* Two builds with no build id can have one name, so each goes by its key. */
static char *name_of(const struct pp_binary *binary, const struct pp_used_file *file)
{
	const char *key = pp_binary_key_text(binary);

	if (file->is_partial)
		return g_strconcat(key, PP_COPY_TABLES, NULL);
	return *key && !*pp_binary_build_id(binary) ? g_strconcat(key, PP_COPY_BINARY, NULL)
						    : g_strdup(pp_binary_name(binary));
}

static void plan_binary(struct archive_plan *packing, struct pp_binary *binary)
{
	const GArray *files = pp_binary_files(binary);
	g_autofree char *own = folder_of(binary);
	const char *beside_dwarf = "";

	for (size_t i = 0; i < files->len; i++) {
		const struct pp_used_file *file = &g_array_index(files, struct pp_used_file, i);
		g_autofree char *last = file->role == PP_FILE_BINARY
						? name_of(binary, file)
						: g_path_get_basename(file->path);
		g_autofree char *name = NULL;

		switch (file->role) {
		case PP_FILE_BINARY:
			name = g_build_filename(own, last, NULL);
			break;
		case PP_FILE_DEBUG:
			beside_dwarf = "debug";
			name = g_build_filename(own, beside_dwarf, last, NULL);
			break;
		case PP_FILE_DWZ:
			name = g_build_filename("build-id", file->build_id, last, NULL);
			break;
		case PP_FILE_SPLIT_DWARF:
			name = g_build_filename(own, beside_dwarf, file->link, NULL);
			break;
		}
		g_autofree char *inside = g_canonicalize_filename(name, "/");

		packing->totals->symbol_files += plan(
			packing, g_build_filename(PP_ARCHIVE_SYMBOLS, inside, NULL), file->path);
	}
}

static bool fail(const char *action, const char *path, const char *cause, GError **error)
{
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot %s %s: %s", action, path,
		    cause);
	return false;
}

static bool fail_writing(const struct archive_plan *packing, struct archive *archive,
			 GError **error)
{
	return fail("write", packing->path,
		    archive_errno(archive) > 0 ? g_strerror(archive_errno(archive))
					       : archive_error_string(archive),
		    error);
}

static bool begin_member(struct archive *archive, const char *name, int64_t size, time_t written)
{
	struct archive_entry *member = archive_entry_new();

	archive_entry_set_pathname(member, name);
	archive_entry_set_mode(member, AE_IFREG | 0600);
	archive_entry_set_size(member, size);
	archive_entry_set_mtime(member, written, 0);

	int result = archive_write_header(archive, member);

	archive_entry_free(member);
	return result >= ARCHIVE_WARN;
}

/* Of a file that is still growing, it takes what is there now. */
static bool pack_open_file(const struct archive_plan *packing, struct archive *archive,
			   size_t index, int fd, GByteArray *checksums, GError **error)
{
	const char *member_path = packing->member_paths->pdata[index];
	struct stat status;
	char bytes[64 << 10];

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return fail("pack", member_path, "it is not a regular file", error);

	const char *name = packing->names->pdata[index];
	uint32_t checksum = crc32(0, (const void *)name, strlen(name));

	if (!begin_member(archive, name, status.st_size, status.st_mtime))
		return fail_writing(packing, archive, error);
	for (ssize_t left = status.st_size, size; left > 0; left -= size) {
		size = read(fd, bytes, MIN((ssize_t)sizeof(bytes), left));
		if (size <= 0)
			return fail("read", member_path, size ? g_strerror(errno) : "it shrank",
				    error);
		if (archive_write_data(archive, bytes, size) != size)
			return fail_writing(packing, archive, error);
		checksum = crc32(checksum, (const void *)bytes, size);
	}
	checksum = GUINT32_TO_LE(checksum);
	g_byte_array_append(checksums, (const void *)&checksum, sizeof(checksum));
	packing->totals->bytes += status.st_size;
	return true;
}

static int compression_for(const char *path)
{
	if (g_str_has_suffix(path, ".tar"))
		return ARCHIVE_FILTER_NONE;
	if (g_str_has_suffix(path, ".zst"))
		return ARCHIVE_FILTER_ZSTD;
	return g_str_has_suffix(path, ".xz") ? ARCHIVE_FILTER_XZ : ARCHIVE_FILTER_GZIP;
}

static bool pack(FILE *out, const void *data, GError **error)
{
	const struct archive_plan *packing = data;
	g_autoptr(archive_writer) archive = archive_write_new();
	g_autoptr(GByteArray) checksums = g_byte_array_new();

	archive_write_set_format_gnutar(archive);
	archive_write_add_filter(archive, compression_for(packing->path));
	archive_write_set_filter_option(archive, NULL, "compression-level", "3");
	archive_write_set_bytes_in_last_block(archive, 1);
	if (archive_write_open_FILE(archive, out) != ARCHIVE_OK)
		return fail_writing(packing, archive, error);
	for (size_t i = 0; i < packing->names->len; i++) {
		const char *member_path = packing->member_paths->pdata[i];
		int fd = open(member_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		// Rotation may have removed a piece since it was read.
		if (fd < 0 && errno == ENOENT && g_str_has_suffix(member_path, PP_STREAM_SUFFIX)) {
			packing->totals->recordings--;
			continue;
		}
		if (fd < 0)
			return fail("open", member_path, g_strerror(errno), error);
		if (packing->progress)
			packing->progress("packing", i, packing->names->len);

		bool is_packed = pack_open_file(packing, archive, i, fd, checksums, error);

		close(fd);
		if (!is_packed)
			return false;
	}
	if (!begin_member(archive, PP_ARCHIVE_CHECKSUMS, checksums->len, time(NULL)) ||
	    archive_write_data(archive, checksums->data, checksums->len) != checksums->len ||
	    archive_write_close(archive) != ARCHIVE_OK)
		return fail_writing(packing, archive, error);
	return true;
}

/* A file from a user's folder stays in one, so that it is trusted no more than before. */
static char *name_in_run(const char *path)
{
	g_autofree char *last = g_path_get_basename(path);
	uint32_t user = pp_user_folder_of(path);
	char folder[PP_RUN_NAME_SIZE] = "";

	if (user)
		pp_user_folder_name(user, folder);
	return g_build_filename(folder, last, NULL);
}

static void plan_run(struct archive_plan *packing, size_t number, const GPtrArray *files)
{
	for (size_t i = 0; i < files->len; i++) {
		g_autofree char *last = name_in_run(files->pdata[i]);
		const char *slash = strrchr(last, '/');
		int folder_length = slash ? slash + 1 - last : 0;
		char *name = g_strdup_printf(PP_ARCHIVE_RECORDINGS "run-%zu/%s", number, last);

		// Files from different folders may have one name.
		for (unsigned copy = 2; !plan(packing, name, files->pdata[i]); copy++)
			name = g_strdup_printf(PP_ARCHIVE_RECORDINGS "run-%zu/%.*s%u-%s", number,
					       folder_length, last, copy, last + folder_length);
	}
}

bool pp_archive_write(const struct pp_recording *recording, const GPtrArray *modules,
		      const char *path, pp_progress *progress, struct pp_archive_totals *totals,
		      GError **error)
{
	const GPtrArray *files = recording->files;
	g_autoptr(GPtrArray) runs = pp_group_by_run(files, recording->has_loose_files);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) member_paths = g_ptr_array_new();
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
	struct archive_plan packing = { path, names, member_paths, taken, progress, totals };

	*totals = (struct pp_archive_totals){ .recordings = files->len };
	for (size_t i = 0; i < runs->len; i++)
		plan_run(&packing, i + 1, runs->pdata[i]);
	for (size_t i = 0; i < modules->len; i++)
		plan_binary(&packing,
			    ((const struct pp_profile_module *)modules->pdata[i])->binary);
	return pp_file_write(path, PP_PRIVATE, pack, &packing, error);
}
