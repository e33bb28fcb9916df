#include "symbolize/copies.h"

#include <unistd.h>

#include "format/files/binary_keys.h"
#include "format/files/run_names.h"

struct copy_folder {
	char *path;
	bool is_store;
};

struct pp_copies {
	GArray *folders;       /* struct copy_folder */
	GHashTable *in_memory; /* struct pp_elf_file, by pp_copies_name_for_user */
};

static void clear_folder(void *folder)
{
	g_free(((struct copy_folder *)folder)->path);
}

struct pp_copies *pp_copies_create(void)
{
	struct pp_copies *copies = g_new0(struct pp_copies, 1);

	copies->folders = g_array_new(false, false, sizeof(struct copy_folder));
	g_array_set_clear_func(copies->folders, clear_folder);
	copies->in_memory = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)pp_elf_file_close);
	return copies;
}

void pp_copies_destroy(struct pp_copies *copies)
{
	g_array_unref(copies->folders);
	g_hash_table_unref(copies->in_memory);
	g_free(copies);
}

/* A symbolizer that serves many profiles is told of the same folders by each. */
static void add_once(struct pp_copies *copies, const char *path, bool is_store)
{
	for (guint i = 0; i < copies->folders->len; i++) {
		const struct copy_folder *known =
			&g_array_index(copies->folders, struct copy_folder, i);

		if (known->is_store == is_store && g_str_equal(known->path, path))
			return;
	}
	g_array_append_vals(copies->folders, &(struct copy_folder){ g_strdup(path), is_store }, 1);
}

void pp_copies_add_store(struct pp_copies *copies, const char *folder)
{
	add_once(copies, folder, true);
}

void pp_copies_add_folder(struct pp_copies *copies, const char *folder)
{
	add_once(copies, folder, false);
}

char *pp_copies_name_for_user(const char *name, uint32_t user)
{
	char folder[PP_RUN_NAME_SIZE];

	pp_user_folder_name(user, folder);
	return user ? g_strconcat(name, ".", folder, NULL) : g_strdup(name);
}

static void mark_as_copy(struct pp_elf_file *file, const char *name)
{
	file->is_copy = true;
	file->is_partial = g_str_has_suffix(name, PP_COPY_TABLES);
}

void pp_copies_add_bytes(struct pp_copies *copies, const char *name, uint32_t user, void *bytes,
			 size_t size)
{
	struct pp_elf_file *file = pp_elf_adopt(bytes, size);

	if (!file)
		return;
	mark_as_copy(file, name);
	g_hash_table_insert(copies->in_memory, pp_copies_name_for_user(name, user), file);
}

/* libelf takes a file that has lost its section headers, which come last, for one that had none. */
static bool is_whole(const struct pp_elf_file *file)
{
	GElf_Ehdr header;

	return gelf_getehdr(file->elf, &header) &&
	       (header.e_shnum == 0 || elf_nextscn(file->elf, NULL) ||
		header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize <=
			(uint64_t)file->status.st_size);
}

struct pp_elf_file *pp_copy_open(const char *path)
{
	struct pp_elf_file *file =
		g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : pp_elf_file_open(path);

	if (file && !is_whole(file))
		g_clear_pointer(&file, pp_elf_file_close);
	if (file)
		mark_as_copy(file, path);
	return file;
}

struct copy_search {
	const char *key, *name;
	uint32_t user;
	pp_copy_visitor *visit;
	void *context;
};

/* These return true once the visitor has. Anybody may have put a file in a place such as /tmp. */
static bool visit_file(const struct copy_search *search, const char *folder, const char *entry)
{
	g_autofree char *path = g_build_filename(folder, entry, search->name, NULL);
	struct stat status;

	if (lstat(path, &status) != 0 ||
	    (status.st_uid != 0 && status.st_uid != geteuid() && status.st_uid != search->user))
		return false;
	struct pp_elf_file *file = pp_copy_open(path);

	return file && search->visit(search->context, file);
}

static bool visit_folder(const struct copy_search *search, const struct copy_folder *folder)
{
	g_autofree char *users_entry = pp_copies_name_for_user(search->key, search->user);

	if (!folder->is_store)
		return visit_file(search, folder->path, "");
	return visit_file(search, folder->path, search->key) ||
	       (search->user && visit_file(search, folder->path, users_entry));
}

static bool visit_memory(struct pp_copies *copies, const struct copy_search *search, uint32_t user)
{
	g_autofree char *name = pp_copies_name_for_user(search->name, user);
	g_autofree char *taken_name = NULL;
	void *file;

	return g_hash_table_steal_extended(copies->in_memory, name, (void **)&taken_name, &file) &&
	       search->visit(search->context, file);
}

void pp_copies_visit(struct pp_copies *copies, const char *key, const char *suffix, uint32_t user,
		     pp_copy_visitor *visit, void *context)
{
	g_autofree char *name = g_strconcat(key, suffix, NULL);
	const struct copy_search search = { key, name, user, visit, context };

	for (guint i = 0; i < copies->folders->len; i++)
		if (visit_folder(&search, &g_array_index(copies->folders, struct copy_folder, i)))
			return;
	if (!visit_memory(copies, &search, 0))
		visit_memory(copies, &search, user);
}
