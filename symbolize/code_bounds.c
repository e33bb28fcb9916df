#include "symbolize/code_bounds.h"

#include <string.h>

#include "symbolize/eh_frame_hdr.h"

/* How much is taken on either side of an address whose function has no known bounds. */
enum { MAX_REACH = 64 << 10 };

static bool find_function(struct pp_binary *binary, uint64_t svma, struct pp_svma_range *range)
{
	const struct pp_svma_range *symbol = pp_symtab_function_before(binary->symtab, svma);

	if (binary->go && pp_go_symbols_range(binary->go, svma, range))
		return true;
	if (!symbol || svma >= symbol->end)
		return pp_function_range(binary->file, svma, range);
	*range = *symbol;
	return true;
}

/* The code from the end of the last function, or from the start of its section. */
static bool find_gap(struct pp_binary *binary, uint64_t svma, const struct pp_svma_range *section,
		     struct pp_svma_range *range)
{
	const struct pp_svma_range *before = pp_symtab_function_before(binary->symtab, svma);

	range->start = MAX(section->start, before ? before->end : 0);
	range->end = MIN(section->end, range->start + 2 * (uint64_t)MAX_REACH);
	return svma - range->start <= MAX_REACH;
}

static bool has_code(const struct pp_elf_file *file)
{
	return file && file->has_code && !file->is_partial;
}

/* It has no bytes if the file lacks some. */
static struct pp_native_code code_in(const struct pp_elf_file *file, const GElf_Ehdr *header,
				     struct pp_svma_range range)
{
	struct pp_cursor rest = pp_elf_at(file, range.start);

	return (struct pp_native_code){ .machine = header->e_machine,
					.start_svma = range.start,
					.bytes = pp_cursor_take(&rest, range.end - range.start),
					.is_one_function = true };
}

bool pp_code_bounds_find(struct pp_binary *binary, uint64_t svma, struct pp_native_code *code)
{
	struct pp_elf_file *file = binary->file;
	const struct pp_svma_range *section =
		has_code(file) ? pp_ranges_find(&file->code, svma) : NULL;
	struct pp_svma_range range;
	GElf_Ehdr header;

	if (!section || !gelf_getehdr(file->elf, &header))
		return false;
	bool is_bounded = find_function(binary, svma, &range);

	if (!is_bounded && !find_gap(binary, svma, section, &range))
		return false;
	*code = code_in(file, &header, range);
	// One FDE covers all the stubs of a PLT.
	code->is_one_function = is_bounded && !(binary->plt && pp_plt_target(binary->plt, svma));
	return code->bytes.size > 0;
}

GHashTable *pp_code_by_size(struct pp_elf_file *file)
{
	GHashTable *by_size =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	GElf_Ehdr header;

	if (!has_code(file) || !gelf_getehdr(file->elf, &header))
		return by_size;
	g_autoptr(GArray) ranges = pp_function_ranges(file);

	for (size_t i = 0; i < ranges->len; i++) {
		struct pp_native_code code =
			code_in(file, &header, g_array_index(ranges, struct pp_svma_range, i));
		void *size = GSIZE_TO_POINTER(code.bytes.size);
		GArray *same = g_hash_table_lookup(by_size, size);

		if (!same)
			g_hash_table_insert(by_size, size,
					    same = g_array_new(false, false, sizeof(code)));
		g_array_append_val(same, code);
	}
	return by_size;
}

const char *pp_code_clone_suffix(struct pp_binary *binary, uint64_t svma)
{
	const char *symbol = pp_symtab_function(binary->symtab, svma) ?: "";

	// The dots in Go's symbols, and the pairs of them in Rust's, are part of the name.
	if (binary->go || strstr(symbol, ".."))
		return "";
	return strchr(symbol, '.') ?: "";
}
