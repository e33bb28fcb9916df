#include "symbolize/die_calls.h"

#include <dwarf.h>

#include "symbolize/die_code.h"

static bool has_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return dwarf_formflag(dwarf_attr(die, name, &attribute), &flag) == 0 && flag;
}

static bool read_address(Dwarf_Die *die, unsigned name, uint64_t *svma_ret)
{
	Dwarf_Attribute attribute;

	return dwarf_formaddr(dwarf_attr(die, name, &attribute), svma_ret) == 0;
}

static struct pp_call_site read_site(Dwarf_Die *die)
{
	struct pp_call_site site = { .is_tail_call = has_flag(die, DW_AT_call_tail_call) ||
						     has_flag(die, DW_AT_GNU_tail_call) };
	Dwarf_Attribute attribute;

	if (!read_address(die, DW_AT_call_return_pc, &site.svma) &&
	    !read_address(die, DW_AT_low_pc, &site.svma))
		site.is_start = read_address(die, DW_AT_call_pc, &site.svma);
	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_call_origin, &attribute)
				       ?: dwarf_attr(die, DW_AT_abstract_origin, &attribute),
			       &site.callee) ||
	    dwarf_tag(&site.callee) != DW_TAG_subprogram)
		site.callee = (Dwarf_Die){ 0 };
	return site;
}

static void collect_sites(Dwarf_Die *scope, GArray *sites, int depth)
{
	Dwarf_Die die;

	if (depth > PP_DIE_MAX_NESTING || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
			struct pp_call_site site = read_site(&die);

			g_array_append_val(sites, site);
		} else if (pp_die_is_block(tag)) {
			collect_sites(&die, sites, depth + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

GArray *pp_die_call_sites(Dwarf_Die *function)
{
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct pp_call_site));

	collect_sites(function, sites, 0);
	return sites;
}

bool pp_die_lists_all_tail_calls(Dwarf_Die *function)
{
	static const unsigned flags[] = {
		DW_AT_call_all_calls,	       DW_AT_call_all_tail_calls,
		DW_AT_call_all_source_calls,   DW_AT_GNU_all_call_sites,
		DW_AT_GNU_all_tail_call_sites, DW_AT_GNU_all_source_call_sites,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (has_flag(function, flags[i]))
			return true;
	return false;
}
