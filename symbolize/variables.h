/* The global and static variables of a binary by address, and the members of those. */
#ifndef PP_SYMBOLIZE_VARIABLES_H
#define PP_SYMBOLIZE_VARIABLES_H

#include <elfutils/libdw.h>

#include "symbolize/elf_file.h"

struct pp_variables;

/* `dwarf` may be NULL, and must outlive the result. */
struct pp_variables *pp_variables_create(Dwarf *dwarf);
void pp_variables_destroy(struct pp_variables *variables);

/* Add the data symbols of `file`, which may be NULL, and must outlive `variables`. */
void pp_variables_add(struct pp_variables *variables, struct pp_elf_file *file);

/* As pp_binary_lock_variable, but to be released with g_free. */
char *pp_variables_name_lock(struct pp_variables *variables, uint64_t svma);

#endif
