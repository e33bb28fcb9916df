#include "symbolize/mini_debug_info.h"

#include <archive.h>

/* Tables of symbols shrink to about a tenth. What expands far more than that is damaged. */
enum { MAX_RATIO = 1024, MAX_BYTES = 1 << 30 };

static bool decompress_xz(struct pp_bytes stored, GByteArray *out)
{
	struct archive *reader = archive_read_new();
	struct archive_entry *entry;
	size_t limit = MIN(MAX_BYTES, MAX_RATIO * stored.size), size;
	const void *block;
	la_int64_t offset;
	int status = ARCHIVE_FATAL;

	if (archive_read_support_filter_xz(reader) == ARCHIVE_OK &&
	    archive_read_support_format_raw(reader) == ARCHIVE_OK &&
	    archive_read_open_memory(reader, stored.data, stored.size) == ARCHIVE_OK &&
	    archive_read_next_header(reader, &entry) == ARCHIVE_OK) {
		while ((status = archive_read_data_block(reader, &block, &size, &offset)) ==
			       ARCHIVE_OK &&
		       size <= limit - out->len)
			g_byte_array_append(out, block, size);
	}
	archive_read_free(reader);
	return status == ARCHIVE_EOF;
}

struct pp_elf_file *pp_mini_debug_info_open(const struct pp_elf_file *binary)
{
	struct pp_bytes stored = pp_elf_section_bytes(binary->elf, ".gnu_debugdata");
	g_autoptr(GByteArray) image = g_byte_array_new();
	size_t size;

	if (stored.size == 0 || !decompress_xz(stored, image))
		return NULL;

	void *bytes = g_byte_array_steal(image, &size);
	struct pp_elf_file *file = pp_elf_adopt(bytes, size);

	if (file && !file->has_symtab)
		g_clear_pointer(&file, pp_elf_file_close);
	return file;
}
