/*
 * The code that a DIE (a DWARF debugging information entry) describes: its address ranges, and for
 * a function the calls that were inlined into it.
 */
#ifndef PP_SYMBOLIZE_DIE_CODE_H
#define PP_SYMBOLIZE_DIE_CODE_H

#include "symbolize/die_names.h"
#include "symbolize/elf_file.h"

enum { PP_DIE_MAX_NESTING = 512, PP_NO_CALLER = -1 };

/* A DW_TAG_inlined_subroutine. */
struct pp_inlined_call {
	Dwarf_Die die;
	int caller; /* an index among the function's calls, or PP_NO_CALLER */
};

/* A DW_TAG_subprogram. To make one, set `die` and zero the rest. */
struct pp_die_function {
	Dwarf_Die die;
	GArray *calls; /* struct pp_inlined_call; NULL until indexed */
	struct pp_ranges calls_by_svma;
	GArray *call_sites; /* from pp_die_call_sites; NULL until needed */
};

/* Whether a DIE with this tag holds a part of its function's code. */
bool pp_die_is_block(int tag);

/* The value of an attribute of the DIE, or of one that it refers to for its declaration; or 0. */
Dwarf_Word pp_die_number(Dwarf_Die *die, unsigned name);

/* Release what a struct pp_die_function holds. For g_array_set_clear_func. */
void pp_die_function_clear(void *pointer);

/*
 * Add the address ranges of `die` to `ranges`, with `value`, and tell whether it has any. A range
 * that starts in no executable section is left out: linkers relocate the DWARF of a discarded
 * function to address 0 or near it, from where a long one would overlap real code.
 */
bool pp_die_add_code(struct pp_elf_file *file, Dwarf_Die *die, struct pp_ranges *ranges,
		     uint32_t value);

/*
 * The index in function->calls of the innermost inlined call at `svma`, or PP_NO_CALLER.
 * The first use for a function fills in its `calls`.
 */
int pp_innermost_call(struct pp_elf_file *file, struct pp_die_names *names,
		      struct pp_die_function *function, uint64_t svma);

#endif
