#include "symbolize/locate.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "format/files/binary_keys.h"
#include "symbolize/debuginfod.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct pp_locator {
	char **roots; /* the sysroot, if any, and then "/" */
	char **folders;
	/* Lists of the paths of the ELF files in `folders`; NULL until needed. */
	GHashTable *by_build_id, *by_name;
	struct pp_debuginfod *debuginfod;
	struct pp_copies *copies;
	bool lacks_debuginfod, is_keeping;
	void (*progress)(void *context, const char *action, const char *binary_name);
	void *context;
};

struct elf_search {
	struct pp_locator *locator;
	enum pp_file_role role;
	const struct pp_recorded_binary *identity;
	const char *build_id; /* of the file that is wanted */
	bool is_in_place;     /* what is being tried is a recorded path itself */
	bool takes_unstripped;
	const GElf_Word *crc; /* from .gnu_debuglink; used when a build id is lacking */
	struct pp_search_failure *failure;
	struct pp_elf_file *found;
	bool done; /* nothing could be better than `found` */
};

struct pp_locator *pp_locator_create(const struct pp_symbolizer_options *options)
{
	struct pp_locator *locator = g_new0(struct pp_locator, 1);
	const char *roots[] = { options->sysroot, "/", NULL };

	locator->roots = g_strdupv((char **)roots + !options->sysroot);
	locator->folders = g_strdupv((char **)options->symbol_folders);
	locator->copies = pp_copies_create();
	locator->is_keeping = options->is_keeping;
	locator->progress = options->progress;
	locator->context = options->context;
	return locator;
}

void pp_locator_destroy(struct pp_locator *locator)
{
	g_strfreev(locator->roots);
	g_strfreev(locator->folders);
	g_clear_pointer(&locator->by_build_id, g_hash_table_unref);
	g_clear_pointer(&locator->by_name, g_hash_table_unref);
	g_clear_pointer(&locator->debuginfod, pp_debuginfod_destroy);
	pp_copies_destroy(locator->copies);
	g_free(locator);
}

struct pp_copies *pp_locator_copies(struct pp_locator *locator)
{
	return locator->copies;
}

bool pp_locator_lacks_debuginfod(const struct pp_locator *locator)
{
	return locator->lacks_debuginfod;
}

void pp_locator_report_progress(const struct pp_locator *locator, const char *action,
				const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	if (locator->progress)
		locator->progress(locator->context, action, name);
}

static bool is_same_build(const struct elf_search *search, const struct pp_elf_file *file)
{
	if (search->takes_unstripped)
		return pp_identity_is_unstripped(search->identity, file);
	/* Tables have the build id, but not the rest of the fingerprint. */
	if (search->role == PP_FILE_BINARY && !file->is_partial)
		return pp_identity_matches(search->identity, file, search->is_in_place);
	if (*search->build_id && (*file->build_id || !search->crc))
		return !strcmp(file->build_id, search->build_id);
	if (!search->crc)
		return true;
	struct pp_bytes bytes = pp_elf_bytes(file);

	return crc32_z(0, bytes.data, bytes.size) == *search->crc;
}

/*
 * Keep the file if it is of the right build and has what the search is for, and else close it. A
 * debug file with only a symbol table is kept too, but the search goes on for one with DWARF.
 */
static void consider(struct elf_search *search, struct pp_elf_file *file)
{
	if (!is_same_build(search, file)) {
		if (!search->failure->other_build && !file->is_copy)
			search->failure->other_build = g_strdup(file->path);
	} else {
		search->done = search->role == PP_FILE_BINARY  ? file->has_code
			       : search->role == PP_FILE_DEBUG ? file->has_dwarf
							       : true;
		if (search->done || (search->role == PP_FILE_DEBUG && file->has_symtab)) {
			pp_elf_file_close(search->found);
			search->found = g_steal_pointer(&file);
		}
	}
	pp_elf_file_close(file);
}

/* Returns errno if the file cannot be opened, and otherwise 0. */
static int try_file(struct elf_search *search, const char *path)
{
	if (search->done)
		return 0;

	struct pp_elf_file *file =
		search->locator->is_keeping ? pp_elf_file_peek(path) : pp_elf_file_open(path);

	if (!file)
		return errno;
	consider(search, file);
	return 0;
}

static int try_in_folder(struct elf_search *search, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return try_file(search, path);
}

static int try_in_roots(struct elf_search *search, const char *path)
{
	int error = 0;

	if (!g_path_is_absolute(path))
		return try_file(search, path);
	for (char **root = search->locator->roots; *root; root++)
		error = try_in_folder(search, *root, path);
	return error;
}

static void list_under(GHashTable *table, const char *key, const char *path)
{
	GPtrArray *paths = g_hash_table_lookup(table, key);

	if (!paths) {
		paths = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(table, g_strdup(key), paths);
	}
	g_ptr_array_add(paths, g_strdup(path));
}

/* Read the build id of every file in the symbol folders, so that any layout and names will do. */
static void index_folders(struct pp_locator *locator)
{
	GDestroyNotify release = (GDestroyNotify)g_ptr_array_unref;
	FTS *walk = fts_open(locator->folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

	locator->by_build_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release);
	locator->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release);
	if (!walk)
		return;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_level == 0 && entry->fts_info == FTS_D)
			pp_locator_report_progress(locator, "looking for symbols in",
						   entry->fts_path);
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;

		struct pp_elf_file *file = pp_elf_file_open(entry->fts_path);

		if (!file)
			continue;
		if (*file->build_id && !g_str_has_suffix(entry->fts_name, PP_COPY_TABLES))
			list_under(locator->by_build_id, file->build_id, entry->fts_path);
		list_under(locator->by_name, entry->fts_name, entry->fts_path);
		pp_elf_file_close(file);
	}
	fts_close(walk);
}

static void try_listed(struct elf_search *search, GHashTable *table, const char *key)
{
	const GPtrArray *paths = g_hash_table_lookup(table, key);

	for (guint i = 0; paths && i < paths->len; i++)
		try_file(search, paths->pdata[i]);
}

/* False if there are none. */
static bool index_folders_once(struct pp_locator *locator)
{
	if (!locator->by_name && locator->folders && *locator->folders)
		index_folders(locator);
	return locator->by_name != NULL;
}

static void try_symbol_folders(struct elf_search *search, const char *path)
{
	struct pp_locator *locator = search->locator;
	g_autofree char *name = g_path_get_basename(path);

	if (search->done || !index_folders_once(locator))
		return;
	try_listed(search, locator->by_build_id, search->build_id);
	try_listed(search, locator->by_name, name);
}

static bool take_copy(void *context, struct pp_elf_file *file)
{
	consider(context, file);
	return ((struct elf_search *)context)->done;
}

static void try_copies(struct elf_search *search, const char *key, const char *suffix)
{
	if (!search->done && *key)
		pp_copies_visit(search->locator->copies, key, suffix, search->identity->user,
				take_copy, search);
}

/* An archive has under its key each binary that a build id does not tell. */
static void try_copies_in_symbol_folders(struct elf_search *search, const char *suffix)
{
	g_autofree char *name = g_strconcat(search->identity->key, suffix, NULL);

	if (search->done || !*search->identity->key || !index_folders_once(search->locator))
		return;
	const GPtrArray *paths = g_hash_table_lookup(search->locator->by_name, name);

	for (guint i = 0; paths && i < paths->len && !search->done; i++) {
		struct pp_elf_file *file = pp_copy_open(paths->pdata[i]);

		if (file)
			consider(search, file);
	}
}

static void try_build_id_folder(struct elf_search *search)
{
	const char *id = search->build_id;

	if (strlen(id) <= 2)
		return;

	g_autofree char *path =
		g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);

	try_in_roots(search, path);
}

static void try_debuginfod(struct elf_search *search, const char *path)
{
	struct pp_locator *locator = search->locator;

	if (search->done || !*search->build_id || locator->is_keeping || !pp_debuginfod_is_wanted())
		return;
	if (!locator->debuginfod && !locator->lacks_debuginfod)
		locator->debuginfod = pp_debuginfod_create();
	locator->lacks_debuginfod = !locator->debuginfod;
	if (locator->lacks_debuginfod)
		return;
	pp_locator_report_progress(locator, "asking debuginfod for", path);

	char *copy = pp_debuginfod_fetch(locator->debuginfod, search->build_id,
					 search->role != PP_FILE_BINARY);

	if (copy)
		try_file(search, copy);
	free(copy);
}

static struct elf_search search_for(struct pp_locator *locator, enum pp_file_role role,
				    const struct pp_recorded_binary *identity,
				    struct pp_search_failure *failure)
{
	return (struct elf_search){ .locator = locator,
				    .role = role,
				    .identity = identity,
				    .build_id = identity->build_id,
				    .failure = failure };
}

static void try_recorded_paths(struct elf_search *search)
{
	const GPtrArray *paths = search->identity->paths;

	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];

		if (search->locator->roots[1] && g_path_is_absolute(path))
			try_in_folder(search, search->locator->roots[0], path);
		search->is_in_place = true;
		int error = try_file(search, path);

		search->is_in_place = false;
		if (i == 0)
			search->failure->error = error;
	}
}

/* By its whole path first, which tells two binaries of one name apart. */
static void try_symbol_folders_by_name(struct elf_search *search, const char *path)
{
	for (char **folder = search->locator->folders; folder && *folder; folder++)
		try_in_folder(search, *folder, path);
	try_symbol_folders(search, path);
}

struct pp_elf_file *pp_locate_binary(struct pp_locator *locator,
				     const struct pp_recorded_binary *identity,
				     struct pp_search_failure *failure)
{
	struct elf_search search = search_for(locator, PP_FILE_BINARY, identity, failure);
	const char *path = identity->paths->pdata[0];

	/*
	 * With no key, the file at the recorded path may be a rebuild. The user's word goes first.
	 */
	if (!*identity->key)
		try_symbol_folders_by_name(&search, path);
	try_copies(&search, identity->key, PP_COPY_BINARY);
	try_recorded_paths(&search);
	try_copies_in_symbol_folders(&search, PP_COPY_BINARY);
	try_symbol_folders(&search, path);
	try_debuginfod(&search, path);
	try_copies(&search, identity->key, PP_COPY_TABLES);
	try_copies_in_symbol_folders(&search, PP_COPY_TABLES);
	if (identity->file.code_hash && !(search.found && search.found->has_symtab)) {
		search.done = false;
		search.takes_unstripped = true;
		try_symbol_folders_by_name(&search, path);
	}
	return search.found;
}

char *pp_locate_original(struct pp_locator *locator, const struct pp_recorded_binary *identity)
{
	struct pp_search_failure failure = { 0 };
	struct elf_search search = search_for(locator, PP_FILE_BINARY, identity, &failure);

	try_recorded_paths(&search);
	char *path = search.found ? g_strdup(search.found->path) : NULL;

	pp_elf_file_close(search.found);
	g_free(failure.other_build);
	return path;
}

/* The folder of the file itself, at the end of any symbolic links. */
static char *real_folder(const char *path)
{
	char *real = realpath(path, NULL);
	char *folder = g_path_get_dirname(real ?: path);

	free(real);
	return folder;
}

/* Look for the file that .gnu_debuglink names, where gdb does and in the symbol folders. */
static void try_debug_link(struct elf_search *search, const char *path,
			   const struct pp_elf_file *binary, const char *link)
{
	g_autofree char *hidden = g_build_filename(".debug", link, NULL);
	g_autofree char *recorded = g_path_get_dirname(path);
	g_autofree char *real = real_folder(binary->path && !binary->is_copy ? binary->path : path);
	const char *beside[] = { real, recorded };

	for (size_t i = 0; i < G_N_ELEMENTS(beside); i++) {
		g_autofree char *mirrored = g_build_filename(DEBUG_FOLDER, beside[i], link, NULL);

		try_in_folder(search, beside[i], link);
		try_in_folder(search, beside[i], hidden);
		try_in_roots(search, mirrored);
	}
	try_symbol_folders(search, link);
}

struct pp_elf_file *pp_locate_debug_file(struct pp_locator *locator,
					 const struct pp_recorded_binary *identity,
					 const struct pp_elf_file *binary,
					 struct pp_search_failure *failure)
{
	struct elf_search search = search_for(locator, PP_FILE_DEBUG, identity, failure);
	const char *path = identity->paths->pdata[0];
	GElf_Word crc;
	const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &crc) : NULL;

	if (binary)
		search.build_id = binary->build_id;
	try_copies(&search, identity->key, PP_COPY_DEBUG);
	try_build_id_folder(&search);
	if (*search.build_id)
		try_symbol_folders(&search, path);
	if (link) {
		search.crc = &crc;
		try_debug_link(&search, path, binary, link);
		try_copies_in_symbol_folders(&search, PP_COPY_DEBUG);
	}
	try_debuginfod(&search, path);
	return search.found;
}

struct pp_elf_file *pp_locate_dwz_file(struct pp_locator *locator,
				       const struct pp_recorded_binary *identity,
				       const struct pp_elf_file *debug_file, const char *link,
				       const char *build_id)
{
	struct pp_search_failure failure = { 0 };
	struct elf_search search = search_for(locator, PP_FILE_DWZ, identity, &failure);
	g_autofree char *folder = real_folder(debug_file->path ?: "/");

	search.build_id = build_id;
	try_copies(&search, build_id, PP_COPY_DWZ);
	if (g_path_is_absolute(link))
		try_in_roots(&search, link);
	else
		try_in_folder(&search, folder, link);
	try_build_id_folder(&search);
	try_symbol_folders(&search, link);
	try_debuginfod(&search, link);
	g_free(failure.other_build);
	return search.found;
}

struct pp_elf_file *pp_locate_package(struct pp_locator *locator, const char *path,
				      const struct pp_elf_file *binary,
				      const struct pp_elf_file *debug_file)
{
	struct pp_search_failure failure = { 0 };
	struct elf_search search = {
		.locator = locator, .role = PP_FILE_SPLIT_DWARF, .build_id = "", .failure = &failure
	};
	const struct pp_elf_file *neighbours[] = { binary, debug_file };
	g_autofree char *recorded = g_strconcat(path, ".dwp", NULL);
	g_autofree char *name = g_path_get_basename(recorded);

	for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
		if (!neighbours[i] || !neighbours[i]->path)
			continue;

		g_autofree char *real = realpath(neighbours[i]->path, NULL);
		g_autofree char *beside = g_strconcat(real ?: neighbours[i]->path, ".dwp", NULL);
		g_autofree char *folder = g_path_get_dirname(neighbours[i]->path);

		try_file(&search, beside);
		try_in_folder(&search, folder, name);
	}
	try_symbol_folders(&search, recorded);
	try_in_roots(&search, recorded);
	return search.found;
}
