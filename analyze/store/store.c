#include "analyze/store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "analyze/base/common.h"
#include "analyze/base/file_calls.h"
#include "analyze/base/units.h"
#include "format/files/binary_keys.h"
#include "format/files/run_names.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* A copy never takes the last tenth of a disk, or the last of this many bytes if that is less. */
enum { SPARE_BYTES = 1 << 30, MAX_DEPTH = 64 };

struct stored_entry {
	char *name;
	uint64_t bytes, used_ns;
};

struct pp_store {
	char *path;
	int folder;
	uint64_t limit_bytes;
	GHashTable *in_use; /* names of entries */

	/* Filled when room is first needed. */
	GArray *entries; /* struct stored_entry, latest use first */
	uint64_t bytes;
};

static void *fail(GError **error, const char *path, const char *cause)
{
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "%s: %s", path, cause);
	return NULL;
}

struct pp_store *pp_store_open(const char *path, uint64_t limit_bytes, GError **error)
{
	long reached = pp_path_open_folder(&pp_tool_file_calls, path, 0700);

	if (reached < 0)
		return fail(error, path, pp_file_error_text((int)-reached));
	int folder = openat((int)reached, ".", FOLDER_FLAGS), failure = errno;
	struct stat status;

	close((int)reached);
	if (folder < 0)
		return fail(error, path, g_strerror(failure));
	if (fstat(folder, &status) != 0 || status.st_uid != geteuid() || status.st_mode & 022) {
		close(folder);
		return fail(error, path, "another user can write there");
	}
	struct pp_store store = {
		.path = g_strdup(path),
		.folder = folder,
		.limit_bytes = limit_bytes,
		.in_use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};

	return g_memdup2(&store, sizeof(store));
}

void pp_store_close(struct pp_store *store)
{
	close(store->folder);
	g_free(store->path);
	g_hash_table_unref(store->in_use);
	g_clear_pointer(&store->entries, g_array_unref);
	g_free(store);
}

/* KEY, or KEY.user-UID. */
static bool is_entry_name(const char *name)
{
	const char *rest = pp_binary_key_skip(name);

	return rest && (!*rest || (*rest == '.' && pp_user_folder_parse_name(rest + 1)));
}

/* KEY.SUFFIX, or split DWARF under the name that its binary knows it by. */
static bool is_file_name(const char *name)
{
	const char *rest = pp_binary_key_skip(name);

	return (rest && *rest == '.') || g_str_has_suffix(name, ".dwo") ||
	       g_str_has_suffix(name, ".dwp");
}

static DIR *open_listing(int parent, const char *name)
{
	int fd = openat(parent, name, FOLDER_FLAGS);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing && fd >= 0)
		close(fd);
	return listing;
}

/* The size of the store's files under a folder. They go if `removes`, and it too if that is all. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static uint64_t sweep(int parent, const char *name, bool removes, int depth)
{
	DIR *listing = depth < MAX_DEPTH ? open_listing(parent, name) : NULL;
	uint64_t bytes = 0;
	struct stat status;

	if (!listing)
		return 0;
	for (const struct dirent *item; (item = readdir(listing));) {
		if (!strcmp(item->d_name, ".") || !strcmp(item->d_name, "..") ||
		    fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		if (S_ISDIR(status.st_mode))
			bytes += sweep(dirfd(listing), item->d_name, removes, depth + 1);
		if (!S_ISREG(status.st_mode) || !is_file_name(item->d_name))
			continue;
		bytes += status.st_size;
		if (removes)
			unlinkat(dirfd(listing), item->d_name, 0);
	}
	closedir(listing);
	if (removes)
		unlinkat(parent, name, AT_REMOVEDIR);
	return bytes;
}

static void clear_entry(void *entry)
{
	g_free(((struct stored_entry *)entry)->name);
}

static int compare_uses(const void *one, const void *other)
{
	return PP_COMPARE(((const struct stored_entry *)other)->used_ns,
			  ((const struct stored_entry *)one)->used_ns);
}

static void list_entries(struct pp_store *store)
{
	DIR *listing = open_listing(store->folder, ".");
	struct stat status;

	store->entries = g_array_new(false, false, sizeof(struct stored_entry));
	g_array_set_clear_func(store->entries, clear_entry);
	if (!listing)
		return;
	for (const struct dirent *item; (item = readdir(listing));) {
		if (!is_entry_name(item->d_name) ||
		    fstatat(store->folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		struct stored_entry entry = {
			g_strdup(item->d_name),
			sweep(store->folder, item->d_name, false, 0),
			status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec,
		};

		store->bytes += entry.bytes;
		g_array_append_val(store->entries, entry);
	}
	closedir(listing);
	g_array_sort(store->entries, compare_uses);
}

static bool can_go(const struct pp_store *store, size_t index)
{
	return !g_hash_table_contains(
		store->in_use, g_array_index(store->entries, struct stored_entry, index).name);
}

/* Removes nothing unless that is enough. */
static bool make_room(struct pp_store *store, uint64_t size)
{
	if (!store->entries)
		list_entries(store);
	uint64_t left = store->bytes + size;
	size_t first = store->entries->len;

	while (left > store->limit_bytes && first > 0)
		if (can_go(store, --first))
			left -= g_array_index(store->entries, struct stored_entry, first).bytes;
	if (left > store->limit_bytes)
		return false;
	for (size_t i = first; i < store->entries->len; i++)
		if (can_go(store, i))
			sweep(store->folder,
			      g_array_index(store->entries, struct stored_entry, i).name, true, 0);
	g_array_set_size(store->entries, first);
	store->bytes = left;
	return true;
}

/* Returns errno. Past RLIMIT_FSIZE a write would end this process. */
static int check_disk(const struct pp_store *store, uint64_t size)
{
	struct statvfs disk;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
		return EFBIG;
	if (fstatvfs(store->folder, &disk) != 0 || disk.f_blocks == 0)
		return 0;
	uint64_t spare = MIN(disk.f_blocks / 10 * disk.f_frsize, SPARE_BYTES);

	return size + spare > disk.f_bavail * disk.f_frsize ? ENOSPC : 0;
}

void pp_store_use(struct pp_store *store, const char *entry)
{
	if (g_hash_table_add(store->in_use, g_strdup(entry)))
		utimensat(store->folder, entry, NULL, AT_SYMLINK_NOFOLLOW);
}

static bool is_unchanged(int fd, const struct stat *before)
{
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_size == before->st_size &&
	       now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

/* Returns errno. copy_file_range shares blocks where it can, but stays within a file system. */
static int copy_bytes(int from, int to, const struct stat *status)
{
	for (off_t offset = 0; offset < status->st_size;) {
		size_t left = status->st_size - offset;
		ssize_t copied = copy_file_range(from, &offset, to, NULL, left, 0);

		if (copied <= 0)
			copied = sendfile(to, from, &offset, left);
		if (copied <= 0)
			return copied < 0 ? errno : ETXTBSY;
	}
	return is_unchanged(from, status) ? 0 : ETXTBSY;
}

/* Make the folders that lead to `path`. If that fails, so will the file, with the same cause. */
static void make_folders(const struct pp_store *store, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		g_autofree char *folder = g_strndup(path, slash - path);

		pp_tool_file_calls.make_folder(store->folder, folder, 0700);
	}
}

static bool has_same_bytes(int one, int other, off_t size)
{
	char ones[1 << 16], others[sizeof(ones)];
	struct stat status;

	if (fstat(other, &status) != 0 || status.st_size != size)
		return false;
	for (ssize_t at = 0, got; at < size; at += got) {
		got = pread(one, ones, sizeof(ones), at);
		if (got <= 0 || pread(other, others, got, at) != got ||
		    memcmp(ones, others, got) != 0)
			return false;
	}
	return true;
}

/*
 * The same bytes can come under keys that differ in their ends: from a process that could not read
 * its file, from another user, or with no build id and another time. They then share one file.
 */
static bool link_to_twin(const struct pp_store *store, const char *entry, const char *name,
			 const char *path, int fd, const struct stat *status)
{
	enum { SHARED_LENGTH = 16 };
	const char *suffix = pp_binary_key_skip(name);
	bool is_linked = false;

	for (size_t i = 0; suffix && !is_linked && i < store->entries->len; i++) {
		const char *other = g_array_index(store->entries, struct stored_entry, i).name;

		if (strncmp(entry, other, SHARED_LENGTH) != 0)
			continue;
		g_autofree char *twin =
			g_strdup_printf("%s/%.*s%s", other,
					(int)(pp_binary_key_skip(other) - other), other, suffix);
		int twin_fd =
			openat(store->folder, twin, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

		if (twin_fd < 0)
			continue;
		is_linked = has_same_bytes(fd, twin_fd, status->st_size) &&
			    is_unchanged(fd, status) &&
			    linkat(store->folder, twin, store->folder, path, 0) == 0;
		close(twin_fd);
	}
	return is_linked;
}

/* Returns errno. What a killed process leaves has a file's name, and so goes with its entry. */
static int write_copy(const struct pp_store *store, const char *entry, const char *path, int fd,
		      const struct stat *status)
{
	g_autofree char *partial =
		g_strdup_printf("%s/%s.%08x.partial", entry, entry, g_random_int());

	int copy = openat(store->folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (copy < 0)
		return errno;
	int failure = fchmod(copy, 0600) == 0 ? copy_bytes(fd, copy, status) : errno;

	if (close(copy) != 0 && !failure)
		failure = errno;
	if (!failure && renameat(store->folder, partial, store->folder, path) != 0)
		failure = errno;
	if (failure)
		unlinkat(store->folder, partial, 0);
	return failure;
}

char *pp_store_add(struct pp_store *store, const char *entry, const char *name, int fd,
		   const struct stat *status, GError **error)
{
	g_autofree char *path = g_strconcat(entry, "/", name, NULL);
	g_autofree char *base = g_path_get_basename(name);
	struct stat kept;

	if (!is_entry_name(entry) || !is_file_name(base) || *name == '/' || strstr(path, "/../"))
		return fail(error, name, "a file of that name cannot be kept");
	pp_store_use(store, entry);
	/* A longer copy was made before the binary was stripped; a shorter one is damaged. */
	if (fstatat(store->folder, path, &kept, AT_SYMLINK_NOFOLLOW) == 0 &&
	    kept.st_size >= status->st_size)
		return NULL;
	int failure = check_disk(store, status->st_size);

	if (!failure && !make_room(store, status->st_size)) {
		g_autofree char *cause = g_strdup_printf("it may hold only %s (PREPROF_KEPT_MB)",
							 pp_format_size(store->limit_bytes).text);

		return fail(error, store->path, cause);
	}
	if (!failure)
		make_folders(store, path);
	if (!failure && !link_to_twin(store, entry, name, path, fd, status))
		failure = write_copy(store, entry, path, fd, status);
	if (failure)
		return fail(error, store->path,
			    failure == ETXTBSY ? "the file changed while it was copied"
					       : g_strerror(failure));
	/* Its size is counted already. It is listed as a twin for what follows. */
	if (pp_binary_key_skip(name))
		g_array_prepend_vals(store->entries,
				     &(struct stored_entry){ .name = g_strdup(entry) }, 1);
	return g_build_filename(store->path, path, NULL);
}
