#include "symbolize/elf_image.h"

#include <string.h>

/* The null section and the table of the sections' names come before the caller's. */
enum { NAMES_SECTION = 1, FIRST_SECTION = 2 };

void *pp_elf_image_create(const struct pp_elf_file *model, struct pp_image_section *sections,
			  size_t count, size_t *size_ret)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(model->elf, &header) || count >= SHN_LORESERVE - FIRST_SECTION)
		return NULL;
	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = sizeof(header);
	header.e_shentsize = sizeof(Elf64_Shdr);
	header.e_shnum = FIRST_SECTION + count;
	header.e_shstrndx = NAMES_SECTION;

	g_autofree Elf64_Shdr *headers = g_new0(Elf64_Shdr, header.e_shnum);
	g_autoptr(GString) names = g_string_new_len("", 1);
	size_t size = sizeof(header) + header.e_shnum * sizeof(*headers);

	for (size_t i = 0; i < count; i++) {
		headers[FIRST_SECTION + i] = (Elf64_Shdr){ .sh_name = names->len,
							   .sh_type = SHT_PROGBITS,
							   .sh_offset = size,
							   .sh_size = sections[i].contents.size };
		g_string_append_len(names, sections[i].name, (gssize)strlen(sections[i].name) + 1);
		size += sections[i].contents.size;
	}
	headers[NAMES_SECTION] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB, .sh_offset = size, .sh_size = names->len };
	*size_ret = size + names->len;

	uint8_t *image = g_try_malloc(*size_ret);

	if (!image)
		return NULL;
	memcpy(image, &header, sizeof(header));
	memcpy(image + sizeof(header), headers, header.e_shnum * sizeof(*headers));
	memcpy(image + size, names->str, names->len);
	for (size_t i = 0; i < count; i++) {
		struct pp_bytes contents = sections[i].contents;

		sections[i].bytes = image + headers[FIRST_SECTION + i].sh_offset;
		if (contents.data)
			memcpy(sections[i].bytes, contents.data, contents.size);
	}
	return image;
}
