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

bool pp_code_bounds_find(struct pp_binary *binary, uint64_t svma, struct pp_native_code *code)
{
	struct pp_elf_file *file = binary->file;
	const struct pp_svma_range *section = file && file->has_code && !file->is_partial
						      ? pp_ranges_find(&file->code, svma)
						      : NULL;
	struct pp_svma_range range;
	GElf_Ehdr header;

	if (!section || !gelf_getehdr(file->elf, &header))
		return false;
	bool is_bounded = find_function(binary, svma, &range);

	if (!is_bounded && !find_gap(binary, svma, section, &range))
		return false;
	struct pp_cursor rest = pp_elf_at(file, range.start);

	*code = (struct pp_native_code){
		.machine = header.e_machine,
		.start_svma = range.start,
		.bytes = pp_cursor_take(&rest, range.end - range.start),
		// One FDE covers all the stubs of a PLT.
		.is_one_function = is_bounded && !(binary->plt && pp_plt_target(binary->plt, svma)),
	};
	return !rest.failed;
}

const char *pp_code_clone_suffix(struct pp_binary *binary, uint64_t svma)
{
	const char *symbol = pp_symtab_function(binary->symtab, svma) ?: "";

	// The dots in Go's symbols, and the pairs of them in Rust's, are part of the name.
	if (binary->go || strstr(symbol, ".."))
		return "";
	return strchr(symbol, '.') ?: "";
}
