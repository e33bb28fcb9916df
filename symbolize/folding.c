#include "symbolize/folding.h"

#include <stdlib.h>
#include <string.h>

#include "symbolize/names.h"

enum { MAX_LISTED = 3 };

/*
 * Aliases are made on purpose, and so follow customs. In C they are weak, start with an underscore,
 * extend an exported name, as tc_malloc and open64 do, or belong to a versioned interface, as
 * glibc's do. In C++ they are the allocator's.
 */
static bool is_alias(const struct pp_symbol *symbol, const char *name, const struct pp_symbol *best)
{
	if (pp_name_is_mangled(symbol->name))
		return g_str_has_prefix(name, "operator new") ||
		       g_str_has_prefix(name, "operator delete") || strstr(name, " thunk to ");
	if (symbol->is_weak || symbol->is_resolver || *name == '_' || best->is_versioned)
		return true;
	if (!strcmp(name, best->name))
		return false;
	return (best->is_exported && g_str_has_suffix(name, best->name)) ||
	       (g_str_has_prefix(name, best->name) && !strcmp(name + strlen(best->name), "64"));
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static const char *join_names(struct pp_binary *binary, const GArray *symbols)
{
	g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
	const struct pp_symbol *all = (const void *)symbols->data;
	guint count;

	for (guint i = 0; i < symbols->len; i++) {
		const char *name = pp_symbolizer_name(binary->symbolizer, all[i].name);

		if (!is_alias(&all[i], name, all))
			g_hash_table_add(distinct, (void *)name);
	}
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(distinct, &count);

	if (count < 2)
		return NULL;
	qsort(names, count, sizeof(*names), compare_names);
	if (count > MAX_LISTED)
		return pp_symbolizer_intern(binary->symbolizer, "%s | %s | %u more", names[0],
					    names[1], count - 2);

	g_autofree char *text = g_strjoinv(" | ", (char **)names);

	return pp_symbolizer_intern(binary->symbolizer, "%s", text);
}

const char *pp_folded_name(struct pp_binary *binary, uint64_t svma)
{
	void *name = NULL;

	if (!pp_symtab_has_aliases(binary->symtab, svma))
		return NULL;

	void *key = GSIZE_TO_POINTER(pp_symtab_start(binary->symtab, svma));

	if (!binary->folded_names)
		binary->folded_names = g_hash_table_new(NULL, NULL);
	if (!g_hash_table_lookup_extended(binary->folded_names, key, NULL, &name)) {
		g_autoptr(GArray) symbols = pp_symtab_aliases(binary->symtab, svma);

		name = (void *)join_names(binary, symbols);
		g_hash_table_insert(binary->folded_names, key, name);
	}
	return name;
}

bool pp_folded_has(struct pp_binary *binary, uint64_t svma, const char *name)
{
	g_autoptr(GArray) symbols = pp_symtab_aliases(binary->symtab, svma);

	for (guint i = 0; i < symbols->len; i++)
		if (pp_symbolizer_name(binary->symbolizer,
				       g_array_index(symbols, struct pp_symbol, i).name) == name)
			return true;
	return false;
}
