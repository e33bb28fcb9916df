#include "analyze/store/places.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "format/files/run_names.h"

enum { DEFAULT_LIMIT_MB = 4096 };

static char *cache_store(void)
{
	return g_build_filename(g_get_user_cache_dir(), "preprof", "binaries", NULL);
}

static char *output_store(const char *run)
{
	g_autofree char *output = g_path_get_dirname(run);

	return g_build_filename(output, ".binaries", NULL);
}

static bool parse_limit(uint64_t *bytes_ret, GError **error)
{
	const char *text = g_getenv("PREPROF_KEPT_MB");
	guint64 megabytes = DEFAULT_LIMIT_MB;

	if (text && *text &&
	    !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &megabytes, NULL)) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
			    "PREPROF_KEPT_MB is '%s', not a whole number", text);
		return false;
	}
	*bytes_ret = megabytes << 20;
	return true;
}

/*
 * The cache, or if there is none yet the folder that is to hold it. Under sudo that may still be
 * another user's, who could not use or remove what root made there.
 */
static char *cache_base(struct stat *status_ret, GError **error)
{
	const char *cache = g_get_user_cache_dir();
	g_autofree char *base =
		access(cache, F_OK) == 0 ? g_strdup(cache) : g_path_get_dirname(cache);

	if (g_path_is_absolute(base) && stat(base, status_ret) == 0 &&
	    (status_ret->st_uid == geteuid() || status_ret->st_uid == 0))
		return g_steal_pointer(&base);
	g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
		    "%s is no folder of this user's; XDG_CACHE_HOME chooses another", base);
	return NULL;
}

/* A container's own files are on one of these. A folder that is meant to outlive it is not. */
static bool is_fleeting(const char *path)
{
	struct statfs disk;

	return statfs(path, &disk) == 0 &&
	       (disk.f_type == OVERLAYFS_SUPER_MAGIC || disk.f_type == TMPFS_MAGIC);
}

static struct pp_store *open_in_output(const char *run, uint64_t limit_bytes)
{
	g_autofree char *path = output_store(run);
	g_autofree char *output = g_path_get_dirname(path);
	struct stat status;

	return stat(output, &status) == 0 && status.st_uid == geteuid()
		       ? pp_store_open(path, limit_bytes, NULL)
		       : NULL;
}

struct pp_store *pp_store_open_for(const char *run, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct pp_store *store = NULL;
	uint64_t limit_bytes;
	struct stat status;

	if (!parse_limit(&limit_bytes, error) || limit_bytes == 0)
		return NULL;
	g_autofree char *base = cache_base(&status, &failure);
	g_autofree char *path = cache_store();

	if (base && run && is_fleeting(base) && !is_fleeting(run))
		store = open_in_output(run, limit_bytes);
	if (base && !store)
		store = pp_store_open(path, limit_bytes, &failure);
	if (run && !store)
		store = open_in_output(run, limit_bytes);
	if (!store)
		g_propagate_error(error, g_steal_pointer(&failure));
	return store;
}

static uint32_t unless_own(uint32_t uid)
{
	return uid == geteuid() ? 0 : uid;
}

uint32_t pp_image_author(const struct pp_image *image)
{
	struct stat status;
	uint32_t owner = stat(image->path, &status) == 0 ? status.st_uid : 0;

	return unless_own(pp_user_folder_of(image->path)) ?: unless_own(owner) ?: unless_own(image->uid);
}

void pp_places_offer(const struct pp_recording *recording, struct pp_symbolizer *symbolizer)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *cache = cache_store();

	pp_symbolizer_add_store(symbolizer, cache);
	for (size_t i = 0; i < recording->files->len; i++) {
		const char *file = recording->files->pdata[i];
		g_autofree char *folder = g_path_get_dirname(file);

		if (!g_hash_table_add(seen, g_strdup(folder)))
			continue;
		g_autofree char *run = pp_run_of_file(file);
		g_autofree char *store = run ? output_store(run) : NULL;

		pp_symbolizer_add_copies(symbolizer, folder);
		if (store && g_hash_table_add(seen, g_strdup(store)))
			pp_symbolizer_add_store(symbolizer, store);
	}
}
