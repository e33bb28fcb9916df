/*
 * A file costs its unit's line table, so it is looked up only where the name and the line could be
 * those of another function: for one with internal linkage.
 */
#include "symbolize/die_definition.h"

#include <dwarf.h>
#include <string.h>

#include "symbolize/die_code.h"
#include "symbolize/names.h"

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* A header is given without its folder, since units may reach it by different paths. */
static const char *file_of(Dwarf_Die *die, GStringChunk *strings)
{
	Dwarf_Attribute attribute, folder;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_srclang(&unit) == DW_LANG_Rust || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	const char *file = dwarf_filesrc(files, index, NULL, NULL), *source = dwarf_diename(&unit);

	if (!file)
		return NULL;
	if (!source || !g_str_equal(last_part(file), last_part(source)))
		return g_string_chunk_insert_const(strings, last_part(file));
	g_autofree char *base = g_canonicalize_filename(
		dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &folder)) ?: "/", "/");
	g_autofree char *path = g_canonicalize_filename(source, base);

	return g_string_chunk_insert_const(strings, path);
}

struct pp_definition pp_die_definition(struct pp_die_names *names, Dwarf_Die *function,
				       GStringChunk *strings)
{
	bool is_external = dwarf_hasattr_integrate(function, DW_AT_external);
	Dwarf_Die scope;

	// Without overloading, one external function has the name.
	if (is_external && !pp_name_is_mangled(pp_die_linkage_name(function) ?: ""))
		return (struct pp_definition){ 0 };
	// gcc gives a lambda's place to its closure type alone. Several may be on one line.
	bool is_lambda = !dwarf_hasattr_integrate(function, DW_AT_decl_line) &&
			 pp_die_scope(names, function, &scope) && !dwarf_diename(&scope);
	Dwarf_Die *place = is_lambda ? &scope : function;
	struct pp_definition definition = {
		.line = pp_die_number(place, DW_AT_decl_line),
		.column = is_lambda ? pp_die_number(place, DW_AT_decl_column) : 0,
	};

	if (definition.line && !is_external)
		definition.file = file_of(place, strings);
	return definition;
}
