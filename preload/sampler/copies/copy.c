#include "preload/sampler/copies/copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "format/files/binary_keys.h"
#include "preload/blocking/files.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/binaries/module_file.h"
#include "preload/sampler/binaries/module_tables.h"
#include "preload/signal_safe/base/clock.h"

/* A larger file leaves only its tables. An exit waits for what is left of a copy. */
enum { MAX_FILE_BYTES = 256 << 20, MAX_CARRIED_FILE_BYTES = 8 << 20, MAX_RUN_BYTES = 1 << 30 };

/* The sampler copies this much at a time, and then sees to its other work. */
enum { SLICE_BYTES = 2 << 20, MAX_UNFINISHED = 8 };

/* The ELF magic is written last, so a copy that is cut short is no ELF file. */
struct unfinished_copy {
	long from, to;
	struct pp_file_range left;
};

static struct unfinished_copy unfinished[MAX_UNFINISHED];
static unsigned unfinished_count;
static struct pp_module_tables tables;
static uint8_t buffer[32 << 10];

/* What is copied from, and where to: a descriptor, or else a sink. */
struct copy_route {
	pp_file_reader *reader;
	const void *source;
	long fd;
	struct pp_sink *sink;
	struct pp_record part;
};

static long put(struct copy_route *route, uint64_t offset, const void *bytes, size_t size)
{
	if (!route->sink) {
		long wrote = pp_sys(pwrite64, route->fd, bytes, size, offset);

		return wrote < 0 ? wrote : (size_t)wrote < size ? -ENOSPC : 0;
	}
	route->part.binary_part.offset = offset;
	route->part.binary_part.bytes = (struct pp_bytes){ bytes, size };
	pp_sink_put(route->sink, &route->part);
	route->part.binary_part.number++;
	return 0;
}

static long put_magic(struct copy_route *route)
{
	return put(route, 0, ELFMAG, SELFMAG);
}

static long copy_range(struct copy_route *route, struct pp_file_range range)
{
	uint64_t end = range.offset + range.size;
	long error = 0;

	for (uint64_t at = PP_MAX(range.offset, SELFMAG); !error && at < end;
	     at += sizeof(buffer)) {
		size_t size = PP_MIN(end - at, sizeof(buffer));

		error = route->reader(route->source, at, buffer, size)
				? put(route, at, buffer, size)
				: -ENODATA;
	}
	return error;
}

static uint64_t tables_bytes(void)
{
	uint64_t bytes = 0;

	for (unsigned i = 0; i < tables.range_count; i++)
		bytes += tables.ranges[i].size;
	return bytes;
}

static long copy_tables(struct copy_route *route)
{
	long error = 0;

	route->reader = pp_module_tables_read;
	route->source = &tables;
	for (unsigned i = 0; !error && i < tables.range_count; i++)
		error = copy_range(route, tables.ranges[i]);
	return error ?: put_magic(route);
}

/* Returns 1 while there is more. A copy that fails gives its room on the disk back. */
static long copy_slice(struct unfinished_copy *copy)
{
	struct copy_route route = { .reader = pp_module_file_read,
				    .source = &copy->from,
				    .fd = copy->to };
	struct pp_file_range slice = { copy->left.offset, PP_MIN(copy->left.size, SLICE_BYTES) };
	long error = copy_range(&route, slice);

	copy->left.offset += slice.size;
	copy->left.size -= slice.size;
	if (!error && copy->left.size > 0)
		return 1;
	error = error ?: put_magic(&route);
	if (error)
		pp_sys(ftruncate, copy->to, 0);
	pp_sys(close, copy->from);
	pp_sys(close, copy->to);
	return error;
}

bool pp_copy_continue(bool to_the_end)
{
	do {
		if (unfinished_count > 0 && copy_slice(&unfinished[unfinished_count - 1]) <= 0)
			unfinished_count--;
	} while (to_the_end && unfinished_count > 0);
	return unfinished_count > 0;
}

void pp_copy_forget(void)
{
	unfinished_count = 0;
}

struct folder_usage {
	long folder;
	uint64_t bytes;
};

static void count_copy(const char *name, void *context)
{
	struct folder_usage *usage = context;
	struct stat status;

	if (pp_is_copy_name(name) &&
	    pp_sys(newfstatat, usage->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		usage->bytes += status.st_blocks * 512;
}

/* The program may need the disk too, and other copies may be under way. */
static bool is_small_for_disk(long folder, uint64_t bytes)
{
	struct statfs disk;

	return pp_sys(fstatfs, folder, &disk) != 0 || disk.f_blocks == 0 ||
	       bytes <= disk.f_bavail * disk.f_bsize / 4;
}

static bool has_room(long folder, uint64_t bytes)
{
	if (!is_small_for_disk(folder, bytes))
		return false;
	struct folder_usage usage = {
		pp_sys(openat, folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), bytes
	};

	if (usage.folder >= 0) {
		pp_list_folder(usage.folder, count_copy, &usage);
		pp_sys(close, usage.folder);
	}
	return usage.bytes <= MAX_RUN_BYTES;
}

/*
 * A descriptor for writing the copy; or EEXIST if it is whole, or someone holds the lock and is at
 * it. One that a killed process has left is written anew.
 */
static long claim(long folder, const char *name, bool may_create)
{
	long fd = may_create ? pp_create_file(folder, name, O_RDWR) : -EEXIST;
	char magic[SELFMAG] = { 0 };

	if (fd == -EEXIST)
		fd = pp_sys(openat, folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return fd;
	bool is_taken = pp_sys(flock, fd, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;

	pp_sys(pread64, fd, magic, sizeof(magic), 0);
	if (memcmp(magic, ELFMAG, SELFMAG) == 0)
		put_magic(&(struct copy_route){ .fd = fd });
	else if (!is_taken)
		return fd;
	pp_sys(close, fd);
	return -EEXIST;
}

static long save_file(const struct pp_module_record *module, long folder, const char *name)
{
	long to = claim(folder, name, false);

	if (to == -EEXIST)
		return 0;
	if (to >= 0)
		pp_sys(close, to);
	long from = module->file.size <= MAX_FILE_BYTES ? pp_module_file_open(module) : -EFBIG;

	if (from < 0)
		return from;
	to = has_room(folder, module->file.size) ? claim(folder, name, true) : -EFBIG;
	if (to < 0) {
		pp_sys(close, from);
		return to == -EEXIST ? 0 : to;
	}
	struct unfinished_copy copy = { from, to, { 0, module->file.size } };
	long result = copy_slice(&copy);

	if (result < 0)
		pp_sys(unlinkat, folder, name, 0);
	if (result <= 0)
		return result;
	while (unfinished_count == MAX_UNFINISHED)
		pp_copy_continue(false);
	unfinished[unfinished_count++] = copy;
	return 0;
}

static long save_tables(const struct pp_module_record *module, long folder, const char *name)
{
	long to = claim(folder, name, false);

	if (to == -EEXIST)
		return 0;
	if (to >= 0)
		pp_sys(close, to);
	if (!pp_module_tables_open(module, &tables))
		return -ENODATA;
	to = has_room(folder, tables_bytes()) ? claim(folder, name, true) : -EFBIG;
	if (to < 0)
		return to == -EEXIST ? 0 : to;
	long error = pp_sys(ftruncate, to, tables.file_size)
			     ?: copy_tables(&(struct copy_route){ .fd = to });

	if (error)
		pp_sys(unlinkat, folder, name, 0);
	pp_sys(close, to);
	return error;
}

long pp_copy_to_run(const struct pp_module_record *module)
{
	char name[PP_KEY_SIZE];

	if (!pp_binary_key(module, PP_COPY_BINARY, name))
		return -ENODATA;
	long folder = pp_run_folder_open_own(NULL);

	if (folder < 0)
		return -pp_path_errno(folder);
	long error = save_file(module, folder, name);

	pp_binary_key(module, PP_COPY_TABLES, name);
	if (error)
		error = save_tables(module, folder, name);
	pp_sys(close, folder);
	return error;
}

static struct copy_route route_to(struct pp_sink *sink, const char *name, uint64_t file_size)
{
	return (struct copy_route){
		.sink = sink,
		.part = { .type = PP_RECORD_BINARY_PART,
			  .time_ns = pp_now_ns(),
			  .binary_part = { .file_size = file_size, .name = pp_text_bytes(name) } },
	};
}

static long send_file(const struct pp_module_record *module, struct pp_sink *sink, const char *name)
{
	long from = pp_module_file_open(module);
	struct copy_route route = route_to(sink, name, module->file.size);

	if (from < 0)
		return from;
	route.reader = pp_module_file_read;
	route.source = &from;
	long error = copy_range(&route, (struct pp_file_range){ 0, module->file.size })
			     ?: put_magic(&route);

	pp_sys(close, from);
	return error;
}

long pp_copy_to_sink(const struct pp_module_record *module, struct pp_sink *sink, uint64_t *room)
{
	char name[PP_KEY_SIZE];

	if (!pp_binary_key(module, PP_COPY_BINARY, name))
		return -ENODATA;
	if (module->file.size <= PP_MIN(*room, MAX_CARRIED_FILE_BYTES) &&
	    send_file(module, sink, name) == 0) {
		*room -= module->file.size;
		return 0;
	}
	if (!pp_module_tables_open(module, &tables))
		return -ENODATA;
	if (tables_bytes() > *room)
		return -EFBIG;
	*room -= tables_bytes();
	pp_binary_key(module, PP_COPY_TABLES, name);
	struct copy_route route = route_to(sink, name, tables.file_size);

	return copy_tables(&route);
}
