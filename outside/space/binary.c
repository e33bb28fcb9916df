#include "outside/space/binary.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/files/binary_keys.h"
#include "outside/proc/task.h"
#include "outside/space/binary_copies.h"
#include "outside/space/binary_source.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/file/object_file.h"

#define MAX_IMAGE_BYTES (UINT64_C(1) << 36)
#define KEPT_UNUSED_NS PP_SECOND_NS

enum { MARK_BYTES = 512 };

struct pp_loaded_binaries {
	const char *run;
	GHashTable *by_key;
	GPtrArray *all; /* with those whose files have been written over since */
	GThreadPool *copier;
};

static void close_binary(void *pointer)
{
	struct pp_loaded_binary *binary = pointer;

	if (binary->image.bytes)
		munmap((void *)binary->image.bytes, binary->image.size);
	if (binary->file.bytes)
		munmap((void *)binary->file.bytes, binary->file.size);
	close(binary->fd);
	g_free((void *)binary->module.path.data);
	g_free((void *)binary->module.build_id.data);
	g_free((void *)binary->mark.bytes);
	g_free(binary->segments);
	g_free(binary->key);
	g_free(binary->copy_path);
	g_free(binary);
}

struct pp_loaded_binaries *pp_loaded_binaries_new(const char *run)
{
	struct pp_loaded_binaries *binaries = g_new0(struct pp_loaded_binaries, 1);

	binaries->run = run;
	binaries->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	binaries->all = g_ptr_array_new_with_free_func(close_binary);
	return binaries;
}

void pp_loaded_binaries_free(struct pp_loaded_binaries *binaries)
{
	if (binaries->copier)
		g_thread_pool_free(binaries->copier, false, true);
	g_hash_table_unref(binaries->by_key);
	g_ptr_array_unref(binaries->all);
	g_free(binaries);
}

void pp_loaded_binaries_trim(struct pp_loaded_binaries *binaries, uint64_t now_ns)
{
	for (unsigned i = binaries->all->len; i-- > 0;) {
		struct pp_loaded_binary *binary = binaries->all->pdata[i];

		if (binary->users > 0 || now_ns < binary->released_ns + KEPT_UNUSED_NS)
			continue;
		if (g_hash_table_lookup(binaries->by_key, binary->key) == binary)
			g_hash_table_remove(binaries->by_key, binary->key);
		g_ptr_array_remove_index_fast(binaries->all, i);
	}
}

void pp_loaded_binaries_renew_copies(const struct pp_loaded_binaries *binaries)
{
	for (unsigned i = 0; i < binaries->all->len; i++) {
		const struct pp_loaded_binary *binary = binaries->all->pdata[i];

		if (binary->copy_path)
			utimensat(AT_FDCWD, binary->copy_path, NULL, 0);
	}
}

static bool read_segments(struct pp_loaded_binary *binary)
{
	const struct pp_target target = { .stack = binary->file };
	struct pp_memory bytes = { .target = &target };
	struct pp_object_file file;
	Elf64_Phdr segment;
	unsigned next = 0;

	if (!pp_object_file_open(&bytes, &file))
		return false;
	if (pp_object_file_segment(&file, PT_GNU_EH_FRAME, &next, &segment))
		binary->eh_frame_hdr_svma = segment.p_vaddr;
	binary->segments = g_new(Elf64_Phdr, file.header.e_phnum);
	for (next = 0; pp_object_file_segment(&file, PT_LOAD, &next, &segment);)
		binary->segments[binary->segment_count++] = segment;
	return binary->segment_count > 0;
}

/* The gaps read as zeros, so no header, however wrong, can lead a read to a fault. */
static bool lay_out(struct pp_loaded_binary *binary)
{
	uint64_t page = sysconf(_SC_PAGESIZE), start = binary->segments[0].p_vaddr & -page,
		 size = 0;

	for (unsigned i = 0; i < binary->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];

		if (segment->p_vaddr - start > MAX_IMAGE_BYTES ||
		    segment->p_memsz > MAX_IMAGE_BYTES || segment->p_filesz > segment->p_memsz ||
		    segment->p_offset > binary->file.size ||
		    segment->p_filesz > binary->file.size - segment->p_offset)
			return false;
		size = MAX(size, segment->p_vaddr - start + segment->p_memsz);
		binary->data_end_svma =
			MAX(binary->data_end_svma, segment->p_vaddr + segment->p_filesz);
	}
	unsigned char *bytes =
		mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	binary->image = (struct pp_view){ bytes, start, size };
	for (unsigned i = 0; i < binary->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];
		uint64_t slack = segment->p_vaddr % page;

		if (segment->p_filesz > 0 &&
		    mmap(bytes + (segment->p_vaddr - slack - start), segment->p_filesz + slack,
			 PROT_READ, MAP_PRIVATE | MAP_FIXED, binary->fd,
			 (off_t)(segment->p_offset - slack)) == MAP_FAILED)
			return false;
	}
	return true;
}

/* These are copies, since the file may be written over. */
static void find_build_id(struct pp_loaded_binary *binary)
{
	const struct pp_target target = { .stack = binary->image };
	struct pp_memory memory = { .target = &target };
	struct pp_elf elf;
	struct pp_extent note = pp_elf_open(&memory, binary->image.base_avma, &elf)
					? pp_elf_note(&elf, "GNU", NT_GNU_BUILD_ID)
					: (struct pp_extent){ 0 };
	/* The ELF header is not used, since that of a binary from memory has been changed. */
	struct pp_extent mark =
		note.size ? note
			  : (struct pp_extent){ binary->image.base_avma + sizeof(Elf64_Ehdr),
						MARK_BYTES };
	struct pp_cursor bytes = pp_view_cursor(&binary->image, mark.avma);

	mark.size = MIN(mark.size, bytes.left);
	binary->mark = (struct pp_view){ g_memdup2(bytes.at, mark.size), mark.avma, mark.size };
	if (note.size)
		binary->module.build_id =
			(struct pp_bytes){ g_memdup2(bytes.at, mark.size), mark.size };
}

static bool read_exactly(const void *fd, uint64_t offset, void *bytes_ret, size_t size)
{
	return pread(*(const int *)fd, bytes_ret, size, (off_t)offset) == (ssize_t)size;
}

static void describe(struct pp_loaded_binaries *binaries, struct pp_loaded_binary *binary,
		     enum pp_binary_origin origin)
{
	struct pp_module_record *module = &binary->module;
	uint8_t block[PP_FINGERPRINT_BLOCK];
	char key[PP_KEY_SIZE];

	find_build_id(binary);
	module->file.time_ns = pp_timespec_ns(binary->written);
	if (origin == PP_BINARY_VDSO) {
		module->image = (struct pp_bytes){ binary->file.bytes, binary->file.size };
		return;
	}
	if (origin != PP_BINARY_IN_MEMORY) {
		module->file.size = binary->file.size;
		pp_fingerprint_take(read_exactly, &binary->fd, !module->build_id.size, block,
				    &module->file);
	}
	module->is_fleeting = origin != PP_BINARY_AT_PATH;
	if (!module->is_fleeting ||
	    !pp_binary_key(module, origin == PP_BINARY_IN_MEMORY ? PP_COPY_TABLES : PP_COPY_BINARY,
			   key))
		return;
	binary->copy_path = g_build_filename(binaries->run, key, NULL);
	binaries->copier = binaries->copier ?: pp_binary_copier_new();
	if (binaries->copier)
		pp_binary_copy(binaries->copier, binary->fd, binary->copy_path);
}

static struct pp_loaded_binary *load(struct pp_loaded_binaries *binaries,
				     const struct pp_binary_place *place)
{
	enum pp_binary_origin origin;
	int fd = pp_binary_source_open(place, &origin);
	struct stat status = { 0 };

	if (fd < 0)
		return NULL;
	struct pp_loaded_binary *binary = g_new0(struct pp_loaded_binary, 1);
	void *file = fstat(fd, &status) == 0
			     ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
			     : MAP_FAILED;

	binary->fd = fd;
	binary->written = status.st_mtim;
	if (file != MAP_FAILED)
		binary->file = (struct pp_view){ file, 0, status.st_size };
	if (!read_segments(binary) || !lay_out(binary)) {
		close_binary(binary);
		return NULL;
	}
	binary->module.path = pp_text_bytes(g_strdup(place->mapped->name));
	describe(binaries, binary, origin);
	return binary;
}

static bool is_unchanged(const struct pp_loaded_binary *binary)
{
	struct stat status;

	return fstat(binary->fd, &status) == 0 && (size_t)status.st_size == binary->file.size &&
	       pp_timespec_ns(status.st_mtim) == pp_timespec_ns(binary->written);
}

struct pp_loaded_binary *pp_loaded_binary_open(struct pp_loaded_binaries *binaries,
					       const struct pp_binary_place *place)
{
	const struct pp_mapped *mapped = place->mapped;
	g_autofree char *key = g_strdup_printf("%u:%u %" G_GUINT64_FORMAT " %s", mapped->major,
					       mapped->minor, mapped->inode, mapped->name);
	struct pp_loaded_binary *binary = g_hash_table_lookup(binaries->by_key, key);

	if (!binary || !is_unchanged(binary)) {
		if (!(binary = load(binaries, place)))
			return NULL;
		binary->key = g_steal_pointer(&key);
		g_ptr_array_add(binaries->all, binary);
		g_hash_table_replace(binaries->by_key, binary->key, binary);
	}
	binary->users++;
	return binary;
}

void pp_loaded_binary_release(struct pp_loaded_binary *binary)
{
	binary->users--;
	binary->released_ns = pp_monotonic_ns();
}

bool pp_loaded_binary_bias(const struct pp_loaded_binary *binary, const struct pp_mapped *mapped,
			   uint64_t *bias_ret)
{
	uint64_t size = mapped->end_avma - mapped->start_avma;

	for (unsigned i = 0; i < binary->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];

		if (segment->p_flags & PF_X && mapped->offset + size > segment->p_offset &&
		    mapped->offset < segment->p_offset + segment->p_filesz) {
			*bias_ret = mapped->start_avma - mapped->offset -
				    (segment->p_vaddr - segment->p_offset);
			return true;
		}
	}
	return false;
}
