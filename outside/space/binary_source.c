#include "outside/space/binary_source.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "outside/proc/memory.h"

enum { MAX_SEGMENTS = 64, MAX_LOADED_BYTES = 1 << 30 };

/*
 * The process chooses what lies at its paths, and opening a device may do things. Devices are not
 * compared, since btrfs and overlayfs show others in a mapping than in stat.
 */
static int open_regular(int folder, const char *path, uint64_t inode)
{
	int place = openat(folder, path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat status;

	if (place < 0)
		return -1;
	if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) &&
	    (!inode || status.st_ino == inode)) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", place);

		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(place);
	return fd;
}

/* A memfd, or a deleted file, may be one that the process keeps open. */
static int open_by_descriptor(const struct pp_binary_place *place)
{
	enum { MAX_DESCRIPTORS = 4096 };
	g_autofree char *path =
		g_strdup_printf("/proc/self/fd/%d/task/%d/fd", place->process_fd, place->tid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	const char *name;
	int fd = -1;

	for (int i = 0; folder && fd < 0 && i < MAX_DESCRIPTORS && (name = g_dir_read_name(folder));
	     i++) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		g_autofree char *target = g_file_read_link(link, NULL);

		if (target && g_str_has_prefix(target, place->mapped->path))
			fd = open_regular(AT_FDCWD, link, place->mapped->inode);
	}
	return fd;
}

static int open_file(const struct pp_binary_place *place)
{
	const struct pp_mapped *mapped = place->mapped;
	g_autofree char *in_root = g_strdup_printf("task/%d/root%s", place->tid, mapped->path);
	g_autofree char *program = g_strdup_printf("task/%d/exe", place->tid);
	g_autofree char *as_mapped =
		g_strdup_printf("map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
				mapped->start_avma, mapped->end_avma);
	const char *const ways[] = { in_root, program, as_mapped, mapped->path };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(ways); i++)
		fd = open_regular(place->process_fd, ways[i], mapped->inode);
	return fd < 0 && mapped->is_deleted ? open_by_descriptor(place) : fd;
}

static bool is_at_path(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* The kernel gives every 64-bit process the same one. */
static int copy_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write(fd, header,
			     header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

/* glibc adds the load bias to most addresses in the dynamic section. */
static void undo_relocation(Elf64_Dyn *entries, size_t count, uint64_t bias)
{
	for (size_t i = 0; i < count; i++) {
		if (entries[i].d_un.d_ptr >= bias)
			entries[i].d_un.d_ptr -= bias;
	}
}

/* What is writable is the program's own data, and is left out. */
static bool copy_segment(const struct pp_binary_place *place, const Elf64_Phdr *segment,
			 uint64_t bias, int fd)
{
	size_t size = segment->p_filesz;

	if (segment->p_type != PT_DYNAMIC &&
	    (segment->p_type != PT_LOAD || segment->p_flags & PF_W))
		return true;
	if (size > MAX_LOADED_BYTES || segment->p_offset > MAX_LOADED_BYTES)
		return false;
	g_autofree void *bytes = g_try_malloc(size + 1);

	if (!bytes || pp_remote_read(place->tid, bias + segment->p_vaddr, bytes, size) != size)
		return false;
	if (segment->p_type == PT_DYNAMIC)
		undo_relocation(bytes, size / sizeof(Elf64_Dyn), bias);
	return pwrite(fd, bytes, size, (off_t)segment->p_offset) == (ssize_t)size;
}

static int copy_from_memory(const struct pp_binary_place *place)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	Elf64_Ehdr header;
	uint64_t bias = 0, size = 0;

	if (!place->header_avma ||
	    pp_remote_read(place->tid, place->header_avma, &header, sizeof(header)) !=
		    sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
	    pp_remote_read(place->tid, place->header_avma + header.e_phoff, segments,
			   header.e_phnum * sizeof(*segments)) !=
		    header.e_phnum * sizeof(*segments))
		return -1;
	for (unsigned i = 0; i < header.e_phnum; i++) {
		if (segments[i].p_type != PT_LOAD)
			continue;
		if (segments[i].p_offset == 0)
			bias = place->header_avma - segments[i].p_vaddr;
		size = MAX(size, segments[i].p_offset + segments[i].p_filesz);
	}
	int fd = size <= MAX_LOADED_BYTES ? memfd_create("loaded", MFD_CLOEXEC) : -1;
	bool is_whole = fd >= 0 && ftruncate(fd, (off_t)size) == 0;

	for (unsigned i = 0; is_whole && i < header.e_phnum; i++)
		is_whole = copy_segment(place, &segments[i], bias, fd);
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	if (is_whole && pwrite(fd, &header, sizeof(header), 0) == sizeof(header))
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

int pp_binary_source_open(const struct pp_binary_place *place, enum pp_binary_origin *origin_ret)
{
	if (!place->mapped->path) {
		*origin_ret = PP_BINARY_VDSO;
		return g_str_equal(place->mapped->name, "[vdso]") ? copy_vdso() : -1;
	}
	int fd = open_file(place);

	if (fd < 0) {
		*origin_ret = PP_BINARY_IN_MEMORY;
		return copy_from_memory(place);
	}
	*origin_ret = is_at_path(fd, place->mapped->path) ? PP_BINARY_AT_PATH : PP_BINARY_ELSEWHERE;
	return fd;
}
