#include "format/go/go_image.h"

#include <elf.h>

static bool next_header(const struct pp_go_image *image, uint32_t type, size_t *next,
			Elf64_Phdr *header_ret)
{
	const uint8_t *headers = image->headers.data;

	while (*next < image->headers.size / sizeof(*header_ret)) {
		__builtin_memcpy(header_ret, headers + (*next)++ * sizeof(*header_ret),
				 sizeof(*header_ret));
		if (header_ret->p_type == type)
			return true;
	}
	return false;
}

struct pp_cursor pp_go_image_at(const struct pp_go_image *image, uint64_t svma)
{
	struct pp_cursor whole = pp_cursor_over(image->bytes.data, image->bytes.size);
	Elf64_Phdr load;

	for (size_t next = 0; next_header(image, PT_LOAD, &next, &load);) {
		uint64_t offset = svma - load.p_vaddr;

		if (offset >= load.p_filesz || !(load.p_flags & PF_R))
			continue;
		pp_cursor_take(&whole,
			       image->is_loaded ? load.p_vaddr - image->start_svma : load.p_offset);
		pp_cursor_take(&whole, offset);
		return pp_cursor_split(&whole, load.p_filesz - offset);
	}
	return (struct pp_cursor){ .failed = true };
}

bool pp_go_image_next_data(const struct pp_go_image *image, size_t *next,
			   struct pp_go_range *range_ret)
{
	Elf64_Phdr load, relro;
	size_t first = 0;

	if (!next_header(image, PT_GNU_RELRO, &first, &relro))
		relro = (Elf64_Phdr){ 0 };
	while (next_header(image, PT_LOAD, next, &load)) {
		uint64_t skipped = relro.p_vaddr == load.p_vaddr ? relro.p_memsz : 0;

		if ((load.p_flags & PF_W) && skipped < load.p_filesz) {
			*range_ret = (struct pp_go_range){ load.p_vaddr + skipped,
							   load.p_filesz - skipped };
			return true;
		}
	}
	return false;
}

/* The relative relocations. They come first, sorted by address, and DT_RELACOUNT counts them. */
static struct pp_bytes relative_relocations(const struct pp_go_image *image)
{
	uint64_t svma = 0, count = 0;
	Elf64_Phdr dynamic;
	size_t first = 0;

	if (!next_header(image, PT_DYNAMIC, &first, &dynamic))
		return (struct pp_bytes){ 0 };
	struct pp_cursor entries = pp_go_image_at(image, dynamic.p_vaddr);

	for (uint64_t tag; (tag = pp_cursor_u64(&entries)) != DT_NULL;) {
		uint64_t value = pp_cursor_u64(&entries);

		svma = tag == DT_RELA ? value : svma;
		count = tag == DT_RELACOUNT ? value : count;
	}
	struct pp_cursor table = pp_go_image_at(image, svma);

	return pp_cursor_take(&table, count * sizeof(Elf64_Rela));
}

uint64_t pp_go_image_pointer(const struct pp_go_image *image, uint64_t svma)
{
	struct pp_cursor place = pp_go_image_at(image, svma);
	uint64_t stored = pp_cursor_u64(&place);

	if (stored != 0 || place.failed)
		return stored;
	struct pp_bytes table = relative_relocations(image);
	Elf64_Rela row;

	for (size_t low = 0, high = table.size / sizeof(row); low < high;) {
		size_t middle = low + (high - low) / 2;

		__builtin_memcpy(&row, (const uint8_t *)table.data + middle * sizeof(row),
				 sizeof(row));
		if (row.r_offset == svma)
			return (uint64_t)row.r_addend;
		if (row.r_offset < svma)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}
