#include "symbolize/binary.h"

#include "symbolize/mini_debug_info.h"
#include "symbolize/names.h"

const char *pp_symbolizer_intern(struct pp_symbolizer *symbolizer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_string_chunk_insert_const(symbolizer->strings, text);
}

const char *pp_symbolizer_name(struct pp_symbolizer *symbolizer, const char *symbol)
{
	if (!symbol)
		return NULL;

	const char *name = g_hash_table_lookup(symbolizer->names, symbol);

	if (!name) {
		g_autofree char *text = pp_name_of_symbol(symbol);

		name = g_string_chunk_insert_const(symbolizer->strings, text);
		g_hash_table_insert(symbolizer->names, (void *)symbol, (void *)name);
	}
	return name;
}

static struct pp_elf_file *find_package(void *context)
{
	struct pp_binary *binary = context;

	return pp_locate_package(binary->symbolizer->locator, binary->identity.paths->pdata[0],
				 binary->file, binary->debug_file);
}

/*
 * DWARF that needs a dwz file is not used unless we find that file. Otherwise libdw would look for
 * it by itself, and would accept a file of that name from any build.
 */
static void load_debug_info(struct pp_binary *binary, struct pp_elf_file *file)
{
	struct pp_symbolizer *symbolizer = binary->symbolizer;
	g_autofree char *dwz_id = NULL;

	binary->debug_info = pp_debug_info_open(file, symbolizer->strings, symbolizer->lines,
						find_package, binary);
	binary->has_damaged_dwarf = !binary->debug_info;
	if (!binary->debug_info)
		return;

	const char *link = pp_debug_info_dwz_link(binary->debug_info, &dwz_id);

	if (!link)
		return;
	binary->dwz_file =
		pp_locate_dwz_file(symbolizer->locator, &binary->identity, file, link, dwz_id);
	if (binary->dwz_file && pp_debug_info_set_dwz(binary->debug_info, binary->dwz_file))
		return;
	binary->missing_dwz_file = g_string_chunk_insert_const(symbolizer->strings, link);
	g_clear_pointer(&binary->debug_info, pp_debug_info_close);
}

void pp_binary_load(struct pp_binary *binary)
{
	if (binary->symtab)
		return;

	struct pp_locator *locator = binary->symbolizer->locator;
	const char *path = binary->identity.paths->pdata[0];

	binary->symtab = pp_symtab_create();
	if (!binary->is_image)
		binary->file = pp_locate_binary(locator, &binary->identity, &binary->failure);
	if (!binary->file || !binary->file->has_dwarf)
		binary->debug_file = pp_locate_debug_file(locator, &binary->identity, binary->file,
							  &binary->debug_failure);

	pp_locator_report_progress(locator, "reading symbols of", path);
	if (binary->file) {
		pp_symtab_add(binary->symtab, binary->file);
		binary->plt = pp_plt_create(binary->file, binary->symtab);
		binary->go = pp_go_symbols_open(binary->file, binary->symbolizer->strings,
						binary->symbolizer->lines);
	}
	if (binary->debug_file)
		pp_symtab_add(binary->symtab, binary->debug_file);
	else if (binary->file && !binary->file->has_symtab)
		binary->mini_debug_info = pp_mini_debug_info_open(binary->file);
	if (binary->mini_debug_info)
		pp_symtab_add(binary->symtab, binary->mini_debug_info);

	struct pp_elf_file *dwarf_file = binary->debug_file ?: binary->file;

	if (dwarf_file && dwarf_file->has_dwarf)
		load_debug_info(binary, dwarf_file);
}
