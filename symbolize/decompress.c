#include "symbolize/decompress.h"

#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

enum { COMPRESS_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which glibc has had only since 2.37 */
static const uint64_t max_section_size = UINT64_C(1) << 36;

struct debug_section {
	Elf64_Shdr header; /* as in the new image */
	struct pp_bytes stored;
	uint32_t compression; /* 0 for none */
};

bool pp_elf_is_compressed(const struct pp_elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
			return true;
	return false;
}

static bool is_wanted(const char *name, bool lines)
{
	static const char *const always[] = {
		".debug_info",	   ".debug_abbrev",   ".debug_aranges",	   ".debug_addr",
		".debug_ranges",   ".debug_rnglists", ".debug_str",	   ".debug_str_offsets",
		".debug_line_str", ".debug_types",    ".gnu_debugaltlink", NULL
	};

	return g_strv_contains(always, name) || (lines && !strcmp(name, ".debug_line"));
}

static bool read_section(const struct pp_elf_file *file, const GElf_Shdr *header,
			 struct debug_section *section)
{
	struct pp_bytes bytes = pp_elf_bytes(file);
	struct pp_cursor whole = pp_cursor_over(bytes.data, bytes.size);

	pp_cursor_take(&whole, header->sh_offset);

	struct pp_cursor stored = pp_cursor_split(&whole, header->sh_size);

	*section = (struct debug_section){ .header = { .sh_name = header->sh_name,
						       .sh_type = header->sh_type,
						       .sh_size = header->sh_size } };
	if (header->sh_flags & SHF_COMPRESSED) {
		/* The data starts with an Elf64_Chdr. */
		section->compression = pp_cursor_u32(&stored);
		pp_cursor_u32(&stored); /* ch_reserved */
		section->header.sh_size = pp_cursor_u64(&stored);
		pp_cursor_u64(&stored); /* ch_addralign */
	}
	section->stored = pp_cursor_take(&stored, stored.left);

	/* The highest compression ratios of zstd and deflate. A ch_size beyond them is damage. */
	uint64_t ratio = section->compression == COMPRESS_ZSTD ? 32768 : 1032;

	return !stored.failed &&
	       section->header.sh_size <= MIN(max_section_size, ratio * section->stored.size);
}

/* The new image's sections: the null section, .shstrtab, and then the wanted ones. */
static bool choose_sections(const struct pp_elf_file *file, bool lines, GArray *sections)
{
	struct debug_section chosen;
	GElf_Shdr header;
	size_t names;

	g_array_set_size(sections, 1);
	if (elf_getshdrstrndx(file->elf, &names) != 0 ||
	    !gelf_getshdr(elf_getscn(file->elf, names), &header) ||
	    !read_section(file, &header, &chosen))
		return false;
	g_array_append_val(sections, chosen);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    !is_wanted(pp_elf_section_name(file, &header), lines))
			continue;
		if (!read_section(file, &header, &chosen) || sections->len == SHN_LORESERVE - 1)
			return false;
		g_array_append_val(sections, chosen);
	}
	return true;
}

static bool inflate_zlib(struct pp_bytes stored, void *out, size_t size)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool done = state && libdeflate_zlib_decompress(state, stored.data, stored.size, out, size,
							NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(state);
	return done;
}

static bool decompress_section(const struct debug_section *section, void *out)
{
	size_t size = section->header.sh_size;

	if (size == 0)
		return true;
	if (section->compression == ELFCOMPRESS_ZLIB)
		return inflate_zlib(section->stored, out, size);
	if (section->compression == COMPRESS_ZSTD)
		return ZSTD_decompress(out, size, section->stored.data, section->stored.size) ==
		       size;
	if (section->compression != 0 || section->stored.size != size)
		return false;
	memcpy(out, section->stored.data, size);
	return true;
}

struct pp_elf_file *pp_elf_decompress(const struct pp_elf_file *file, bool lines)
{
	g_autoptr(GArray) sections = g_array_new(FALSE, TRUE, sizeof(struct debug_section));
	GElf_Ehdr header;

	if (!gelf_getehdr(file->elf, &header) || !choose_sections(file, lines, sections))
		return NULL;
	header.e_phoff = 0;
	header.e_phnum = 0;
	header.e_shoff = sizeof(header);
	header.e_shnum = sections->len;
	header.e_shstrndx = 1;

	size_t size = sizeof(header) + sections->len * sizeof(Elf64_Shdr);

	for (guint i = 1; i < sections->len; i++) {
		Elf64_Shdr *placed = &g_array_index(sections, struct debug_section, i).header;

		placed->sh_offset = size;
		size += placed->sh_size;
	}

	g_autofree uint8_t *image = g_try_malloc(size);

	if (!image)
		return NULL;
	memcpy(image, &header, sizeof(header));
	for (guint i = 0; i < sections->len; i++) {
		const struct debug_section *section =
			&g_array_index(sections, struct debug_section, i);

		memcpy(image + sizeof(header) + i * sizeof(Elf64_Shdr), &section->header,
		       sizeof(Elf64_Shdr));
		if (!decompress_section(section, image + section->header.sh_offset))
			return NULL;
	}
	return pp_elf_adopt(g_steal_pointer(&image), size);
}
