#include "symbolize/decompress.h"

#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

#include "symbolize/elf_image.h"

enum { COMPRESS_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which glibc has had only since 2.37 */
static const uint64_t max_section_size = UINT64_C(1) << 36;

struct debug_section {
	const char *name;
	uint64_t size; /* once decompressed */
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

static bool is_wanted(const char *name)
{
	static const char *const wanted[] = { ".debug_info",	 ".debug_abbrev",
					      ".debug_aranges",	 ".debug_addr",
					      ".debug_ranges",	 ".debug_rnglists",
					      ".debug_str",	 ".debug_str_offsets",
					      ".debug_line_str", ".debug_types",
					      ".debug_line",	 ".gnu_debugaltlink",
					      ".debug_cu_index", NULL };
	g_autofree char *plain =
		g_strndup(name, strlen(name) - (g_str_has_suffix(name, ".dwo") ? 4 : 0));

	return g_strv_contains(wanted, plain);
}

static bool read_section(const struct pp_elf_file *file, const GElf_Shdr *header,
			 struct debug_section *section)
{
	struct pp_bytes bytes = pp_elf_bytes(file);
	struct pp_cursor whole = pp_cursor_over(bytes.data, bytes.size);

	pp_cursor_take(&whole, header->sh_offset);

	struct pp_cursor stored = pp_cursor_split(&whole, header->sh_size);

	*section = (struct debug_section){ .name = pp_elf_section_name(file, header),
					   .size = header->sh_size };
	if (header->sh_flags & SHF_COMPRESSED) {
		/* The data starts with an Elf64_Chdr. */
		section->compression = pp_cursor_u32(&stored);
		pp_cursor_u32(&stored); /* ch_reserved */
		section->size = pp_cursor_u64(&stored);
		pp_cursor_u64(&stored); /* ch_addralign */
	}
	section->stored = pp_cursor_take(&stored, stored.left);

	/* The highest compression ratios of zstd and deflate. A ch_size beyond them is damage. */
	uint64_t ratio = section->compression == COMPRESS_ZSTD ? 32768 : 1032;

	return !stored.failed &&
	       section->size <= MIN(max_section_size, ratio * section->stored.size);
}

static bool choose_sections(const struct pp_elf_file *file, GArray *sections)
{
	struct debug_section chosen;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
		    !is_wanted(pp_elf_section_name(file, &header)))
			continue;
		if (!read_section(file, &header, &chosen))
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
	size_t size = section->size;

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

struct pp_elf_file *pp_elf_decompress(const struct pp_elf_file *file)
{
	g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(struct debug_section));

	if (!choose_sections(file, chosen))
		return NULL;

	const struct debug_section *sections = (const void *)chosen->data;
	g_autofree struct pp_image_section *placed = g_new(struct pp_image_section, chosen->len);
	size_t size;

	for (guint i = 0; i < chosen->len; i++)
		placed[i] = (struct pp_image_section){ .name = sections[i].name,
						       .contents.size = sections[i].size };

	g_autofree void *image = pp_elf_image_create(file, placed, chosen->len, &size);

	if (!image)
		return NULL;
	for (guint i = 0; i < chosen->len; i++)
		if (!decompress_section(&sections[i], placed[i].bytes))
			return NULL;
	return pp_elf_adopt(g_steal_pointer(&image), size);
}
