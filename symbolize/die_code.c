#include "symbolize/die_code.h"

#include <dwarf.h>

bool pp_die_add_code(struct pp_elf_file *file, Dwarf_Die *die, struct pp_ranges *ranges,
		     uint32_t value)
{
	Dwarf_Addr base, start, end;
	bool any = false;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (pp_ranges_find(&file->code, start)) {
			pp_ranges_add(ranges, start, end, value);
			any = true;
		}
	}
	return any;
}

bool pp_die_is_block(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
	       tag == DW_TAG_catch_block || tag == DW_TAG_inlined_subroutine;
}

void pp_die_function_clear(void *pointer)
{
	struct pp_die_function *function = pointer;

	g_clear_pointer(&function->calls, g_array_unref);
	g_clear_pointer(&function->call_sites, g_array_unref);
	pp_ranges_clear(&function->calls_by_svma);
}

Dwarf_Word pp_die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

/*
 * gcc's partial inlining splits foo.part.0 off foo, and may then inline it back into foo. The DWARF
 * shows that as foo inlined into itself, with the position of its declaration as the call site.
 * The source has no such call, so it gets no frame.
 */
static bool is_inlined_own_part(struct pp_die_names *names, Dwarf_Die *call, Dwarf_Die *caller)
{
	Dwarf_Word column = pp_die_number(call, DW_AT_call_column);

	return column != 0 && column == pp_die_number(call, DW_AT_decl_column) &&
	       pp_die_number(call, DW_AT_call_line) == pp_die_number(call, DW_AT_decl_line) &&
	       g_strcmp0(pp_die_name(names, call), pp_die_name(names, caller)) == 0;
}

static void index_calls(struct pp_elf_file *file, struct pp_die_names *names,
			struct pp_die_function *function, Dwarf_Die *scope, int caller, int depth)
{
	Dwarf_Die die, outer = function->die;

	if (depth > PP_DIE_MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	if (caller != PP_NO_CALLER)
		outer = g_array_index(function->calls, struct pp_inlined_call, caller).die;
	do {
		int tag = dwarf_tag(&die), index = (int)function->calls->len;

		if (tag == DW_TAG_inlined_subroutine && !is_inlined_own_part(names, &die, &outer)) {
			struct pp_inlined_call call = { die, caller };

			g_array_append_val(function->calls, call);
			pp_die_add_code(file, &die, &function->calls_by_svma, index);
			index_calls(file, names, function, &die, index, depth + 1);
		} else if (pp_die_is_block(tag)) {
			index_calls(file, names, function, &die, caller, depth + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

/*
 * A callee's range need not lie within one range of its caller, since compilers merge adjacent
 * ranges. But a callee has a higher index than its caller, so the highest index is innermost.
 */
int pp_innermost_call(struct pp_elf_file *file, struct pp_die_names *names,
		      struct pp_die_function *function, uint64_t svma)
{
	int innermost = PP_NO_CALLER;

	if (!function->calls) {
		function->calls = g_array_new(FALSE, FALSE, sizeof(struct pp_inlined_call));
		index_calls(file, names, function, &function->die, PP_NO_CALLER, 0);
	}
	for (const struct pp_svma_range *range = pp_ranges_find(&function->calls_by_svma, svma);
	     range; range = pp_range_outer(range, svma))
		innermost = MAX(innermost, (int)range->value);
	return innermost;
}
