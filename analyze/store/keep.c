#include "analyze/store/keep.h"

#include "analyze/base/temp_dir.h"
#include "analyze/store/places.h"
#include "format/files/binary_keys.h"

struct pp_keeping {
	char *run, *sysroot;
	GHashTable *tried; /* an entry's name and a path */
	GError *failure;

	bool has_tried_store;
	struct pp_store *store;
	GError *store_failure;

	/* Of the module that is being kept. */
	const char *path;
	uint32_t user;
};

struct pp_keeping *pp_keeping_create(const char *run, const char *sysroot)
{
	struct pp_keeping *keeping = g_new0(struct pp_keeping, 1);

	keeping->run = g_strdup(run);
	keeping->sysroot = g_strdup(sysroot);
	keeping->tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return keeping;
}

static void note_failure(struct pp_keeping *keeping, const GError *error)
{
	if (error && !keeping->failure)
		g_set_error(&keeping->failure, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "the names of %s will not outlive it, since no copy was kept: %s",
			    keeping->path, error->message);
}

static char *keep_file(void *context, const char *key, const char *name, int fd,
		       const struct stat *status)
{
	struct pp_keeping *keeping = context;
	g_autofree char *entry = pp_store_entry_name(key, keeping->user);
	g_autoptr(GError) error = NULL;
	char *copy = NULL;

	if (keeping->store)
		copy = pp_store_add(keeping->store, entry, name, fd, status, &error);
	note_failure(keeping, error ?: keeping->store_failure);
	return copy;
}

/* False if the module has nothing to keep. No folder is made until one has. */
static bool prepare(struct pp_keeping *keeping, const struct pp_module_record *module,
		    char key_ret[PP_KEY_SIZE])
{
	if (module->image.size > 0 || (module->build_id.size == 0 && module->file.size == 0) ||
	    !pp_binary_key(module, "", key_ret))
		return false;
	if (!keeping->has_tried_store)
		keeping->store = pp_store_open_for(keeping->run, &keeping->store_failure);
	keeping->has_tried_store = true;
	return true;
}

static void mark_in_use(struct pp_keeping *keeping, const struct pp_module_record *module,
			uint32_t user)
{
	char key[PP_KEY_SIZE];

	if (!prepare(keeping, module, key) || !keeping->store)
		return;
	g_autofree char *entry = pp_store_entry_name(key, user);

	pp_store_use(keeping->store, entry);
}

void pp_keeping_add(struct pp_keeping *keeping, const struct pp_module_record *module,
		    uint32_t user)
{
	g_autofree char *path =
		g_strndup(module->path.size ? module->path.data : "", module->path.size);
	char key[PP_KEY_SIZE];

	if (!prepare(keeping, module, key) ||
	    !g_hash_table_add(keeping->tried, g_strdup_printf("%s %u %s", key, user, path)))
		return;
	/* One symbolizer would merge the paths that different users have given for a build id. */
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(
		&(struct pp_symbolizer_options){ .sysroot = keeping->sysroot, .is_keeping = true });

	keeping->path = path;
	keeping->user = user;
	pp_binary_keep(pp_symbolizer_binary(symbolizer, module, user),
		       &(struct pp_keeper){ keep_file, keeping });
}

bool pp_keeping_finish(struct pp_keeping *keeping, GError **error)
{
	bool is_kept = !keeping->failure;

	if (!is_kept)
		g_propagate_error(error, keeping->failure);
	g_clear_pointer(&keeping->store, pp_store_close);
	g_clear_error(&keeping->store_failure);
	g_hash_table_unref(keeping->tried);
	g_free(keeping->run);
	g_free(keeping->sysroot);
	g_free(keeping);
	return is_kept;
}

static bool is_from_archive(const struct pp_recording *recording, const struct pp_image *image)
{
	for (size_t i = 0; i < recording->temp_dirs->len; i++) {
		const struct pp_temp_dir *dir = recording->temp_dirs->pdata[i];

		if (g_str_has_prefix(image->path, dir->path))
			return true;
	}
	return false;
}

static void visit_modules(struct pp_keeping *keeping, const GPtrArray *images,
			  void (*visit)(struct pp_keeping *, const struct pp_module_record *,
					uint32_t))
{
	for (size_t i = 0; i < images->len; i++) {
		const struct pp_image *image = images->pdata[i];
		uint32_t user = pp_image_author(image);

		for (size_t j = 0; j < image->mappings->len; j++) {
			struct pp_module_record module = pp_mapping_module(
				&g_array_index(image->mappings, struct pp_mapping, j));

			visit(keeping, &module, user);
		}
	}
}

bool pp_keep_binaries(const struct pp_recording *recording, const char *sysroot, GError **error)
{
	g_autoptr(GPtrArray) images = g_ptr_array_new();

	for (size_t i = 0; i < recording->images->len; i++)
		if (!is_from_archive(recording, recording->images->pdata[i]))
			g_ptr_array_add(images, recording->images->pdata[i]);
	if (images->len == 0)
		return true;
	g_autofree char *run = pp_run_of_file(((struct pp_image *)images->pdata[0])->path);
	struct pp_keeping *keeping = pp_keeping_create(run, sysroot);

	/*
	 * All that it needs is marked first, so that its new copies do not push out its older ones.
	 */
	visit_modules(keeping, images, mark_in_use);
	visit_modules(keeping, images, pp_keeping_add);
	return pp_keeping_finish(keeping, error);
}
