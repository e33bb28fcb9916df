/* The function symbols of a binary and of its debug file, by address. */
#ifndef PP_SYMBOLIZE_SYMTAB_H
#define PP_SYMBOLIZE_SYMTAB_H

#include "symbolize/elf_file.h"

struct pp_symtab;

struct pp_symtab *pp_symtab_create(void);
void pp_symtab_destroy(struct pp_symtab *symtab);

/* Add the .symtab and .dynsym of `file`, which must outlive `symtab`. */
void pp_symtab_add(struct pp_symtab *symtab, struct pp_elf_file *file);

/* Whether a symbol, defined or not, belongs to GNAT's run-time library: then there is Ada code. */
bool pp_symtab_has_ada(const struct pp_symtab *symtab);

/* The symbol whose st_size covers `svma`, or NULL. Of aliases, the one that programmers write. */
const char *pp_symtab_function(struct pp_symtab *symtab, uint64_t svma);

/* The source file that an STT_FILE symbol gives to that function, if it is static; or NULL. */
const char *pp_symtab_source(struct pp_symtab *symtab, uint64_t svma);

/*
 * The nearest label before `svma`, or NULL. A label is a symbol whose st_size is zero, as in
 * assembly with no .size directive. `start_svma` is the start of the FDE that covers `svma`, or
 * NULL if there is none: a label before that start belongs to another function.
 */
const char *pp_symtab_label(struct pp_symtab *symtab, uint64_t svma, const uint64_t *start_svma);

#endif
