/*
 * DW_AT_linkage_name demangles to a function's qualified name, but gcc omits it for functions with
 * internal linkage, lambdas among them. Their namespaces and classes are the DIEs that enclose
 * theirs. A DIE has no link to its parent, and dwarf_getscopes_die would scan the unit for each
 * name. So we descend from the unit's DIE, with each scope's children indexed by their offsets.
 */
#include "symbolize/die_names.h"

#include <dwarf.h>
#include <string.h>

#include "symbolize/names.h"
#include "symbolize/ranges.h"

/* Bounds that only damaged data, with a cycle in it, comes near. */
enum { MAX_REFERENCES = 16, MAX_SCOPES = 64, MAX_LOCAL_SCOPES = 8 };

struct die_children {
	GArray *dies;
	struct pp_ranges by_offset; /* the offsets of each child's descendants */
};

/* Both tables are keyed by Dwarf_Die.addr, which unlike an offset is unique across files. */
struct pp_die_names {
	GStringChunk *strings;
	GHashTable *names;
	GHashTable *children;
};

static void children_destroy(void *pointer)
{
	struct die_children *children = pointer;

	g_array_unref(children->dies);
	pp_ranges_clear(&children->by_offset);
	g_free(children);
}

struct pp_die_names *pp_die_names_create(GStringChunk *strings)
{
	struct pp_die_names *names = g_new0(struct pp_die_names, 1);

	names->strings = strings;
	names->names = g_hash_table_new(NULL, NULL);
	names->children = g_hash_table_new_full(NULL, NULL, NULL, children_destroy);
	return names;
}

void pp_die_names_destroy(struct pp_die_names *names)
{
	g_hash_table_unref(names->names);
	g_hash_table_unref(names->children);
	g_free(names);
}

static struct die_children *children_of(struct pp_die_names *names, Dwarf_Die *scope)
{
	struct die_children *children = g_hash_table_lookup(names->children, scope->addr);
	Dwarf_Die child, next;

	if (children)
		return children;
	children = g_new0(struct die_children, 1);
	children->dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
	g_hash_table_insert(names->children, scope->addr, children);
	for (bool more = dwarf_child(scope, &child) == 0; more; child = next) {
		next = child;
		more = dwarf_siblingof(&child, &next) == 0;
		if (dwarf_haschildren(&child) <= 0)
			continue;
		pp_ranges_add(&children->by_offset, dwarf_dieoffset(&child) + 1,
			      more ? dwarf_dieoffset(&next) : UINT64_MAX, children->dies->len);
		g_array_append_val(children->dies, child);
	}
	return children;
}

/* Step from `scope` to its child that encloses `die`, unless `die` is itself a child. */
static bool enter_scope(struct pp_die_names *names, Dwarf_Die *scope, Dwarf_Die *die)
{
	struct die_children *children = children_of(names, scope);
	const struct pp_svma_range *found =
		pp_ranges_find(&children->by_offset, dwarf_dieoffset(die));

	if (found)
		*scope = g_array_index(children->dies, Dwarf_Die, found->value);
	return found != NULL;
}

/* Replace `die` with the DIE that its attribute `name` refers to, if there is one. */
static bool follow_reference(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
		return false;
	*die = target;
	return true;
}

static Dwarf_Die declaration_of(const Dwarf_Die *function)
{
	Dwarf_Die die = *function;

	for (int i = 0; i < MAX_REFERENCES; i++)
		if (!follow_reference(&die, DW_AT_abstract_origin) &&
		    !follow_reference(&die, DW_AT_specification))
			break;
	return die;
}

static const char *name_at_depth(struct pp_die_names *names, Dwarf_Die *function, int depth);

static void append_scope(struct pp_die_names *names, GString *text, Dwarf_Die scope, int depth)
{
	const char *name;

	switch (dwarf_tag(&scope)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		name = dwarf_diename(&scope) ?: "(anonymous namespace)";
		break;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		follow_reference(&scope, DW_AT_signature);
		name = dwarf_diename(&scope) ?: "{unnamed type}";
		break;
	case DW_TAG_subprogram:
		name = name_at_depth(names, &scope, depth + 1) ?: "{unnamed function}";
		g_string_truncate(text, 0); /* that name has its scopes already */
		break;
	default:
		return;
	}
	g_string_append_printf(text, "%s::", name);
}

static bool is_plain_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* With LTO a function's own unit is of no language, but that of its declaration is. */
static int language_of(Dwarf_Die *function)
{
	Dwarf_Die declaration = declaration_of(function), unit;

	return dwarf_diecu(&declaration, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static bool is_ada(int language)
{
	/* The last two are Ada 2005 and 2012, which older versions of dwarf.h lack. */
	return language == DW_LANG_Ada83 || language == DW_LANG_Ada95 || language == 0x2e ||
	       language == 0x2f;
}

bool pp_die_name_beats_symbol(Dwarf_Die *function)
{
	int language = language_of(function);

	return is_ada(language) || language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

static char *qualified_name(struct pp_die_names *names, Dwarf_Die *declaration, const char *name,
			    int depth)
{
	GString *text = g_string_new(NULL);
	Dwarf_Die scope;

	if (dwarf_diecu(declaration, &scope, NULL, NULL) && !is_plain_c(&scope))
		for (int i = 0; i < MAX_SCOPES && enter_scope(names, &scope, declaration); i++)
			append_scope(names, text, scope, depth);
	g_string_append(text, name);
	g_string_replace(text, "{unnamed type}::operator()", "{lambda}::operator()", 0);
	return g_string_free(text, FALSE);
}

const char *pp_die_linkage_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute));
}

static const char *name_at_depth(struct pp_die_names *names, Dwarf_Die *function, int depth)
{
	Dwarf_Die declaration = declaration_of(function);
	const char *known = g_hash_table_lookup(names->names, declaration.addr);

	if (known || depth > MAX_LOCAL_SCOPES)
		return known;

	const char *symbol = pp_die_linkage_name(function), *name = dwarf_diename(function);
	g_autofree char *text = NULL;

	if (symbol && (!name || pp_name_is_mangled(symbol)))
		text = pp_name_of_symbol(symbol);
	else if (name && is_ada(language_of(function)))
		text = pp_name_of_ada_symbol(name);
	else if (name && (pp_name_is_mangled(name) || strstr(name, "._omp_")))
		text = pp_name_of_symbol(name); /* gcc names an OpenMP region by its symbol */
	else if (name)
		text = qualified_name(names, &declaration, name, depth);
	else
		return NULL;
	known = g_string_chunk_insert_const(names->strings, text);
	g_hash_table_insert(names->names, declaration.addr, (void *)known);
	return known;
}

const char *pp_die_name(struct pp_die_names *names, Dwarf_Die *function)
{
	return name_at_depth(names, function, 0);
}

bool pp_die_scope(struct pp_die_names *names, Dwarf_Die *function, Dwarf_Die *scope_ret)
{
	Dwarf_Die declaration = declaration_of(function);
	int depth = 0;

	if (dwarf_diecu(&declaration, scope_ret, NULL, NULL))
		while (depth < MAX_SCOPES && enter_scope(names, scope_ret, &declaration))
			depth++;
	return depth > 0;
}
