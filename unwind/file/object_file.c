#include "unwind/file/object_file.h"

#include "unwind/elf/loaded_elf.h"

enum { MAX_HEADERS = 256, MAX_NAME_BYTES = 32, COMPARED_BYTES = 512 };

bool pp_object_file_read(const struct pp_object_file *file, uint64_t offset, void *bytes_ret,
			 size_t size)
{
	return pp_memory_copy(file->bytes, offset, bytes_ret, size) == size;
}

bool pp_object_file_open(struct pp_memory *bytes, struct pp_object_file *file_ret)
{
	Elf64_Ehdr *header = &file_ret->header;

	file_ret->bytes = bytes;
	return pp_object_file_read(file_ret, 0, header, sizeof(*header)) &&
	       __builtin_memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_phnum <= MAX_HEADERS;
}

bool pp_object_file_segment(const struct pp_object_file *file, uint32_t type, unsigned *next,
			    Elf64_Phdr *segment_ret)
{
	while (*next < file->header.e_phnum &&
	       pp_object_file_read(file, file->header.e_phoff + (*next)++ * sizeof(*segment_ret),
				   segment_ret, sizeof(*segment_ret))) {
		if (segment_ret->p_type == type)
			return true;
	}
	return false;
}

static bool read_section(const struct pp_object_file *file, unsigned index, Elf64_Shdr *ret)
{
	return index < file->header.e_shnum &&
	       pp_object_file_read(file, file->header.e_shoff + index * sizeof(*ret), ret,
				   sizeof(*ret));
}

Elf64_Shdr pp_object_file_section(const struct pp_object_file *file, const char *name)
{
	size_t size = pp_text_bytes(name).size + 1;
	char found[MAX_NAME_BYTES];
	Elf64_Shdr names, section;

	if (size > sizeof(found) || !read_section(file, file->header.e_shstrndx, &names))
		return (Elf64_Shdr){ 0 };
	for (unsigned i = 1; read_section(file, i, &section); i++) {
		if (section.sh_type != SHT_NOBITS &&
		    pp_object_file_read(file, names.sh_offset + section.sh_name, found, size) &&
		    __builtin_memcmp(found, name, size) == 0)
			return section;
	}
	return (Elf64_Shdr){ 0 };
}

/* Whether the process has, at `avma`, the `size` bytes that the file has at `offset`. */
static bool is_same(const struct pp_object_file *file, uint64_t offset, struct pp_memory *process,
		    uint64_t avma, uint64_t size)
{
	uint8_t stored[COMPARED_BYTES], loaded[COMPARED_BYTES];

	for (uint64_t done = 0; done < size; done += COMPARED_BYTES) {
		size_t part = size - done < COMPARED_BYTES ? size - done : COMPARED_BYTES;

		if (!pp_object_file_read(file, offset + done, stored, part) ||
		    pp_memory_copy(process, avma + done, loaded, part) != part ||
		    __builtin_memcmp(stored, loaded, part) != 0)
			return false;
	}
	return true;
}

bool pp_object_file_is_loaded(const struct pp_object_file *file, struct pp_memory *process,
			      uint64_t bias)
{
	Elf64_Phdr segment;
	bool has_code = false;

	for (unsigned next = 0; pp_object_file_segment(file, PT_NOTE, &next, &segment);) {
		/* With this bias the segment's address becomes its offset. */
		struct pp_elf notes =
			pp_elf_from_headers(file->bytes, segment.p_offset - segment.p_vaddr,
					    file->header.e_phoff + (next - 1) * sizeof(segment), 1);
		struct pp_extent id = pp_elf_note(&notes, "GNU", NT_GNU_BUILD_ID);

		if (id.size > 0)
			return is_same(file, id.avma, process, id.avma - notes.bias + bias,
				       id.size);
	}
	for (unsigned next = 0; pp_object_file_segment(file, PT_LOAD, &next, &segment);) {
		if (segment.p_flags & PF_W)
			continue;
		if (!is_same(file, segment.p_offset, process, bias + segment.p_vaddr,
			     segment.p_filesz))
			return false;
		has_code |= (segment.p_flags & PF_X) && segment.p_filesz > 0;
	}
	return has_code;
}
