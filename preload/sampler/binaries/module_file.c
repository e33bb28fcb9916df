#include "preload/sampler/binaries/module_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "format/files/binary_keys.h"
#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/origin.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/binaries/module_tables.h"
#include "preload/sampler/proc/mappings.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

/* A server may have a descriptor for each of its clients, and a plugin's comes before those. */
enum { MAX_DESCRIPTORS = 4096 };

/* What /proc says is mapped at a module's start. */
static struct {
	struct pp_mapped mapped; /* its path is NULL if there is no file, or no /proc */
	char path[PATH_MAX];
	char unescaped[PATH_MAX]; /* /proc writes a newline as \012, and a backslash as it is */
} mapping;

static uint8_t block[PP_FINGERPRINT_BLOCK];

/* A search for a module's file. What is 0 or empty here does not count. */
struct file_search {
	uint64_t inode, size, hash;
	uint64_t unchanged_since_ns;
	struct pp_bytes build_id;
	bool with_code;
	unsigned descriptors_seen;

	long fd; /* negative until it is found */
	struct stat status;
	struct pp_fingerprint file;
};

static bool take_mapping(const struct pp_mapped *mapped, void *start_avma)
{
	if (mapped->start_avma == *(uint64_t *)start_avma && mapped->path &&
	    pp_format(mapping.path, sizeof(mapping.path), "%s", mapped->path)) {
		mapping.mapped = *mapped;
		mapping.mapped.path = mapping.path;
	}
	return mapped->start_avma < *(uint64_t *)start_avma;
}

static bool find_mapping(uint64_t start_avma)
{
	char *out = mapping.unescaped;

	mapping.mapped = (struct pp_mapped){ 0 };
	pp_mappings_visit(take_mapping, &start_avma);
	for (const char *at = mapping.mapped.path ?: ""; *at;) {
		const char *rest = pp_after(at, "\\012");

		*out++ = (char)(rest ? '\n' : *at);
		at = rest ?: at + 1;
	}
	*out = 0;
	return mapping.mapped.path != NULL;
}

bool pp_module_file_read(const void *fd, uint64_t offset, void *bytes_ret, size_t size)
{
	return pp_sys(pread64, *(const long *)fd, bytes_ret, size, offset) == (long)size;
}

/* An inode number is also that of files on other file systems, which may be the host's data. */
static bool block_is_elf(uint64_t file_size)
{
	return file_size >= SELFMAG && memcmp(block, ELFMAG, SELFMAG) == 0;
}

/* Linkers put its note near the start of the file, which is what `block` holds. */
static bool block_has(struct pp_bytes build_id, uint64_t file_size)
{
	size_t size = PP_MIN(file_size, sizeof(block));

	for (size_t at = 0; at + build_id.size <= size; at += sizeof(uint32_t)) {
		if (memcmp(block + at, build_id.data, build_id.size) == 0)
			return true;
	}
	return false;
}

static bool may_be_it(const struct file_search *search)
{
	const struct stat *status = &search->status;

	return S_ISREG(status->st_mode) && (!search->inode || status->st_ino == search->inode) &&
	       (!search->size || (uint64_t)status->st_size == search->size) &&
	       (!search->unchanged_since_ns ||
		pp_timespec_ns(status->st_ctim) <= search->unchanged_since_ns);
}

/* Returns whether the file has been found, now or before. Only a regular file is ever opened. */
static bool try_file(struct file_search *search, const char *path)
{
	if (search->fd >= 0 || pp_sys(newfstatat, AT_FDCWD, path, &search->status, 0) != 0 ||
	    !may_be_it(search))
		return search->fd >= 0;
	long fd = pp_sys(openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool is_it = pp_sys(fstat, fd, &search->status) == 0 && may_be_it(search);

	search->file = (struct pp_fingerprint){ .size = search->status.st_size,
						.time_ns = pp_timespec_ns(search->status.st_mtim) };
	if (is_it &&
	    pp_fingerprint_take(pp_module_file_read, &fd, search->with_code, block,
				&search->file) &&
	    (!search->hash || search->file.hash == search->hash) &&
	    block_is_elf(search->file.size) && block_has(search->build_id, search->file.size))
		search->fd = fd;
	else
		pp_sys(close, fd);
	return search->fd >= 0;
}

static void try_descriptor(const char *number, void *context)
{
	struct file_search *search = context;
	char path[48];

	if (search->descriptors_seen++ < MAX_DESCRIPTORS &&
	    pp_format(path, sizeof(path), "/proc/self/fd/%s", number))
		try_file(search, path);
}

/*
 * A deleted file is still open to the process if it is the program, or if the host has a descriptor
 * for it, as is usual for a memfd. map_files has them all, but takes a capability.
 */
static void try_nameless(struct file_search *search)
{
	char path[64];

	pp_format(path, sizeof(path), "/proc/self/map_files/%lx-%lx", mapping.mapped.start_avma,
		  mapping.mapped.end_avma);
	if (try_file(search, "/proc/thread-self/exe") || try_file(search, path) ||
	    !mapping.mapped.is_deleted)
		return;
	long fds = pp_sys(openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fds < 0)
		return;
	pp_list_folder(fds, try_descriptor, search);
	pp_sys(close, fds);
}

/* Whether it can mean the same to another process. */
static bool is_proper_path(const char *path)
{
	return *path == '/' && !pp_after(path, "/proc/") && !pp_after(path, "/dev/fd/");
}

static const char *base_name(const char *path)
{
	const char *base = path + strlen(path);

	while (base > path && base[-1] != '/')
		base--;
	return base;
}

/* After an unload another object may lie at the module's address. */
static bool find_own_mapping(const struct pp_record *record, const char *name)
{
	bool is_sure = !*name ||
		       (!pp_modules_is_unloading() && pp_modules_unloaded_ns() <= record->time_ns);

	if (find_mapping(record->module.start_avma) &&
	    (is_sure || strcmp(base_name(mapping.unescaped), base_name(name)) == 0 ||
	     pp_module_is_loaded(&record->module, name)))
		return true;
	mapping.mapped = (struct pp_mapped){ 0 };
	return false;
}

/*
 * Search by what the kernel knows. `path` has the loader's name, and gets a better one if need be.
 */
static bool search_as_mapped(struct file_search *search, char *path)
{
	search->inode = mapping.mapped.inode;
	if (is_proper_path(path) && try_file(search, path))
		return true;
	/* A union file system may show another inode than that which is mapped. */
	if (!mapping.mapped.is_deleted && pp_origin_is_here())
		search->inode = 0;
	bool is_found = try_file(search, mapping.unescaped);
	bool is_literal = !is_found && try_file(search, mapping.path);

	if (is_found || is_literal || !is_proper_path(path))
		pp_format(path, PATH_MAX, "%s", is_literal ? mapping.path : mapping.unescaped);
	search->inode = mapping.mapped.inode;
	try_nameless(search);
	return is_found || is_literal;
}

/* With no word from the kernel, a relative name is best taken to be in the starting folder. */
static bool search_by_name(struct file_search *search, const struct pp_module_record *module,
			   char *path)
{
	struct pp_bytes name =
		module->path.size ? module->path : pp_text_bytes(pp_process.program_path);
	bool is_absolute = name.size > 0 && *(const char *)name.data == '/';

	pp_format(path, PATH_MAX, "%s%s%.*s", is_absolute ? "" : pp_process.folder,
		  is_absolute ? "" : "/", (int)name.size, (const char *)name.data);
	search->build_id = module->build_id;
	search->unchanged_since_ns = module->build_id.size ? 0 : module->file.time_ns;
	/* In a jail that the process has entered since, the name may be another file's. */
	if (!module->build_id.size && pp_modules_is_permanent(module->start_avma) &&
	    pp_origin_was_here() && !pp_origin_is_here())
		return false;
	return is_proper_path(path) && try_file(search, path);
}

/* JNI loaders, PyInstaller and the like unpack a library, and delete it when they are done. */
static bool is_unpacked(const char *path, const struct stat *status)
{
	const char *in_own =
		pp_process.socket_folder ? pp_after(path, pp_process.socket_folder) : NULL;

	return pp_timespec_ns(status->st_ctim) >= pp_origin_time_ns() &&
	       (pp_after(path, "/tmp/") || pp_after(path, "/var/tmp/") ||
		pp_after(path, "/dev/shm/") || (in_own && *in_own == '/'));
}

static bool is_fleeting(const struct pp_module_record *module, const struct file_search *search,
			const char *path, bool is_at_path)
{
	bool is_permanent = pp_modules_is_permanent(module->start_avma);

	if (!is_at_path && mapping.mapped.is_deleted)
		return true;
	if (is_permanent && pp_origin_was_here())
		return false;
	if (!is_at_path)
		return !mapping.mapped.path || !pp_origin_is_here();
	return !pp_origin_shares(search->fd) ||
	       (!is_permanent && is_unpacked(path, &search->status));
}

/* With no build id and no file, what is in memory has to tell the build. */
static void take_fingerprint_of_tables(struct pp_module_record *module)
{
	static struct pp_module_tables tables;
	struct pp_fingerprint loaded = { 0 };

	if (pp_module_tables_open(module, &tables)) {
		loaded.size = tables.file_size;
		pp_fingerprint_take(pp_module_tables_read, &tables, true, block, &loaded);
	}
	module->file.code_hash = loaded.code_hash;
	if (module->is_fleeting && loaded.hash)
		module->file.hash =
			pp_hash_pair(loaded.hash ^ loaded.code_hash, mapping.mapped.inode);
	/* Whatever is at its path now came later, however old it is. */
	if (mapping.mapped.is_deleted)
		module->file.time_ns = 1;
}

void pp_module_file_identify(struct pp_record *record)
{
	static char path[PATH_MAX];
	struct pp_module_record *module = &record->module;
	struct file_search search = { .fd = -1,
				      .build_id = module->build_id,
				      .with_code = module->build_id.size == 0 };

	if (module->start_avma == pp_process.vdso_avma)
		return;
	pp_format(path, sizeof(path), "%.*s", (int)module->path.size,
		  (const char *)module->path.data);
	mapping.mapped = (struct pp_mapped){ 0 };

	/* A build id is proof enough, and spares most modules the reading of /proc. */
	bool is_at_path =
		module->build_id.size > 0 && is_proper_path(path) && try_file(&search, path);

	search.build_id.size = 0;
	if (!is_at_path)
		is_at_path = find_own_mapping(record, path) ? search_as_mapped(&search, path)
							    : search_by_name(&search, module, path);
	module->path = pp_text_bytes(path);
	module->is_fleeting = is_fleeting(module, &search, path, is_at_path);
	if (search.fd >= 0) {
		module->file = search.file;
		pp_sys(close, search.fd);
	} else if (search.with_code) {
		take_fingerprint_of_tables(module);
	}
}

static const char *path_of(const struct pp_module_record *module)
{
	static char path[PATH_MAX];

	pp_format(path, sizeof(path), "%.*s", (int)module->path.size,
		  (const char *)module->path.data);
	return path;
}

static struct file_search search_for(const struct pp_module_record *module)
{
	return (struct file_search){ .fd = -1,
				     .size = module->file.size,
				     .hash = module->file.hash };
}

enum pp_whereabouts pp_module_file_check(const struct pp_module_record *module)
{
	struct file_search search = search_for(module);
	const char *path = path_of(module);

	if (module->file.size == 0)
		return PP_OUT_OF_SIGHT;
	long error = pp_sys(newfstatat, AT_FDCWD, path, &search.status, 0);

	if (!error && may_be_it(&search) &&
	    pp_timespec_ns(search.status.st_mtim) == module->file.time_ns)
		return PP_STILL_THERE;
	if (module->build_id.size > 0 && try_file(&search, path)) {
		pp_sys(close, search.fd);
		return PP_STILL_THERE;
	}
	if ((!error || error == -ENOENT) && pp_origin_is_here())
		return PP_GONE;
	return find_mapping(module->start_avma) && mapping.mapped.is_deleted ? PP_GONE
									     : PP_OUT_OF_SIGHT;
}

long pp_module_file_open(const struct pp_module_record *module)
{
	struct file_search search = search_for(module);
	bool is_told_by_hash = module->build_id.size > 0 || pp_fingerprint_is_whole(&module->file);

	if (module->file.size == 0)
		return -ENOENT;
	if (try_file(&search, path_of(module)) &&
	    (is_told_by_hash || search.file.time_ns == module->file.time_ns))
		return search.fd;
	if (search.fd >= 0)
		pp_sys(close, search.fd);
	search.fd = -ENOENT;
	if (!find_mapping(module->start_avma))
		return search.fd;
	search.inode = is_told_by_hash ? 0 : mapping.mapped.inode;
	if (!try_file(&search, mapping.unescaped))
		try_nameless(&search);
	return search.fd;
}

long pp_module_file_open_mapped(uint64_t start_avma, const char **path_ret)
{
	struct file_search search = { .fd = -ENOENT };

	if (!find_mapping(start_avma))
		return search.fd;
	*path_ret = mapping.path;
	if (!mapping.mapped.is_deleted && try_file(&search, mapping.unescaped))
		return search.fd;
	search.inode = mapping.mapped.inode;
	try_nameless(&search);
	return search.fd;
}
