/* The function symbols of a binary and of its debug file, by address. */
#ifndef PP_SYMBOLIZE_SYMTAB_H
#define PP_SYMBOLIZE_SYMTAB_H

#include "symbolize/elf_file.h"

struct pp_symtab;

struct pp_symtab *pp_symtab_create(void);
void pp_symtab_destroy(struct pp_symtab *symtab);

/* Add the .symtab and .dynsym of `file`, which must outlive `symtab`. */
void pp_symtab_add(struct pp_symtab *symtab, struct pp_elf *file);

/* The symbol whose size covers `svma`, the most public of its aliases; or NULL. */
const char *pp_symtab_function(struct pp_symtab *symtab, uint64_t svma);

/*
 * The symbol with no size, as assembly has them, that `svma` comes after; or NULL. If the unwind
 * table gives the function's start, pass it: a symbol before that belongs to another function.
 */
const char *pp_symtab_label(struct pp_symtab *symtab, uint64_t svma, const uint64_t *start_svma);

#endif
