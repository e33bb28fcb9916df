/* Where DWARF says that a function is defined. */
#ifndef PP_SYMBOLIZE_DIE_DEFINITION_H
#define PP_SYMBOLIZE_DIE_DEFINITION_H

#include "symbolize/die_names.h"
#include "symbolize/symbolize.h"

/*
 * Of a DW_TAG_subprogram or DW_TAG_inlined_subroutine. It is the same for a function's inlined
 * copies, clones and parts, in every unit. The file is interned in `strings`.
 */
struct pp_definition pp_die_definition(struct pp_die_names *names, Dwarf_Die *function,
				       GStringChunk *strings);

#endif
