/* The call sites that DWARF lists for a function: DW_TAG_call_site, or GNU's tag before DWARF 5. */
#ifndef PP_SYMBOLIZE_DIE_CALLS_H
#define PP_SYMBOLIZE_DIE_CALLS_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct pp_call_site {
	uint64_t svma; /* just past the instruction, unless `is_start` */
	Dwarf_Die
		callee; /* as the source has it; its `addr` is NULL for a call through a pointer */
	bool is_start;
	bool is_tail_call;
};

/* Those of a DW_TAG_subprogram and of all that is inlined into it. Release with g_array_unref. */
GArray *pp_die_call_sites(Dwarf_Die *function);

/* Whether the compiler states that it has left out none of the function's tail calls. */
bool pp_die_lists_all_tail_calls(Dwarf_Die *function);

#endif
