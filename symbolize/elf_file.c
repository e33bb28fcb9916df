#include "symbolize/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int pp_open_regular_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_size == 0) {
		errno = ENOEXEC;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

char *pp_build_id_text(struct pp_bytes build_id)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < build_id.size; i++)
		g_string_append_printf(text, "%02x", ((const uint8_t *)build_id.data)[i]);
	return g_string_free(text, FALSE);
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

const char *pp_elf_section_name(const struct pp_elf_file *file, const GElf_Shdr *header)
{
	return section_name(file->elf, header);
}

Elf_Data *pp_elf_section_data(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && !strcmp(section_name(elf, &header), name))
			return elf_getdata(section, NULL);
	return NULL;
}

static struct pp_bytes bytes_of(const Elf_Data *data)
{
	return data && data->d_buf ? (struct pp_bytes){ data->d_buf, data->d_size }
				   : (struct pp_bytes){ 0 };
}

struct pp_bytes pp_elf_section_bytes(Elf *elf, const char *name)
{
	return bytes_of(pp_elf_section_data(elf, name));
}

struct pp_bytes pp_elf_linked_strings(const struct pp_elf_file *file, const GElf_Shdr *header)
{
	return bytes_of(elf_getdata(elf_getscn(file->elf, header->sh_link), NULL));
}

const char *pp_elf_string(struct pp_bytes table, uint64_t offset)
{
	const char *text = table.data;

	return offset < table.size && text[table.size - 1] == '\0' ? text + offset : NULL;
}

/* A file with no section headers at all is a binary that sstrip or the like has cut. */
static void scan_segments(struct pp_elf_file *file)
{
	GElf_Phdr segment;

	file->has_code = true;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			pp_ranges_add(&file->code, segment.p_vaddr,
				      segment.p_vaddr + segment.p_filesz, 0);
}

static void scan_sections(struct pp_elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_flags & SHF_EXECINSTR)
			pp_ranges_add(&file->code, header.sh_addr, header.sh_addr + header.sh_size,
				      0);
		if (header.sh_type == SHT_NOBITS)
			continue;

		const char *name = pp_elf_section_name(file, &header);

		file->has_code |= (header.sh_flags & SHF_EXECINSTR) != 0;
		file->has_symtab |= header.sh_type == SHT_SYMTAB;
		file->has_dwarf |= !strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info");
	}
}

static struct pp_elf_file *wrap_elf(Elf *elf, const char *path, void *image,
				    const struct stat *status, int fd)
{
	struct pp_elf_file *file = g_new0(struct pp_elf_file, 1);
	const void *id = NULL;

	file->elf = elf;
	file->path = g_strdup(path);
	file->image = image;
	file->status = *status;
	file->fd = fd;
	if (!elf || elf_kind(elf) != ELF_K_ELF || gelf_getclass(elf) != ELFCLASS64) {
		pp_elf_file_close(file);
		errno = ENOEXEC;
		return NULL;
	}

	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);

	file->build_id = pp_build_id_text((struct pp_bytes){ id, MAX(id_size, 0) });
	file->has_sections = elf_nextscn(elf, NULL) != NULL;
	if (file->has_sections)
		scan_sections(file);
	else
		scan_segments(file);
	return file;
}

struct pp_elf_file *pp_elf_file_open(const char *path)
{
	int fd = pp_open_regular_file(path);

	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);

	struct stat status = { 0 };

	fstat(fd, &status);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	/* ELF_C_FDREAD makes libelf read whatever it has not mapped, and let go of `fd`. */
	if (elf && elf_kind(elf) == ELF_K_ELF)
		elf_cntl(elf, ELF_C_FDREAD);
	close(fd);
	return wrap_elf(elf, path, NULL, &status, -1);
}

struct pp_elf_file *pp_elf_file_peek(const char *path)
{
	int fd = pp_open_regular_file(path);
	struct stat status = { 0 };

	if (fd < 0)
		return NULL;
	fstat(fd, &status);
	elf_version(EV_CURRENT);
	return wrap_elf(elf_begin(fd, ELF_C_READ, NULL), path, NULL, &status, fd);
}

struct pp_elf_file *pp_elf_adopt(void *image, size_t size)
{
	elf_version(EV_CURRENT);
	return wrap_elf(elf_memory(image, size), NULL, image,
			&(struct stat){ .st_size = (off_t)size }, -1);
}

void pp_elf_file_close(struct pp_elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	pp_ranges_clear(&file->code);
	pp_ranges_clear(&file->fdes);
	g_free(file->image);
	g_free(file->build_id);
	g_free(file->path);
	g_free(file);
}

struct pp_bytes pp_elf_bytes(const struct pp_elf_file *file)
{
	struct pp_bytes bytes = { 0 };

	bytes.data = elf_rawfile(file->elf, &bytes.size);
	return bytes;
}

struct pp_cursor pp_elf_at(const struct pp_elf_file *file, uint64_t svma)
{
	struct pp_bytes bytes = pp_elf_bytes(file);
	struct pp_cursor whole = pp_cursor_over(bytes.data, bytes.size);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t offset = svma - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || offset >= segment.p_filesz)
			continue;
		pp_cursor_take(&whole, segment.p_offset);
		pp_cursor_take(&whole, offset);
		return pp_cursor_split(&whole, segment.p_filesz - offset);
	}
	return pp_cursor_over(NULL, 0);
}
