/* The names of functions that are known only from DWARF, as inlined ones are. */
#ifndef PP_SYMBOLIZE_DIE_NAMES_H
#define PP_SYMBOLIZE_DIE_NAMES_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct pp_die_names;

/* Names are interned in `strings`. */
struct pp_die_names *pp_die_names_create(GStringChunk *strings);
void pp_die_names_destroy(struct pp_die_names *names);

/* The qualified name of a DW_TAG_subprogram or DW_TAG_inlined_subroutine, or NULL. */
const char *pp_die_name(struct pp_die_names *names, Dwarf_Die *function);

/* Whether the function is in Ada or Fortran, whose symbols do not tell that they are encoded. */
bool pp_die_name_beats_symbol(Dwarf_Die *function);

/* The innermost DIE that encloses the declaration of such a function. False if that is its unit. */
bool pp_die_scope(struct pp_die_names *names, Dwarf_Die *function, Dwarf_Die *scope_ret);

/* The DW_AT_linkage_name of such a function, or NULL. */
const char *pp_die_linkage_name(Dwarf_Die *function);

#endif
