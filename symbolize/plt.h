/* Names for the stubs of a PLT (procedure linkage table), from ld, gold, lld or mold. */
#ifndef PP_SYMBOLIZE_PLT_H
#define PP_SYMBOLIZE_PLT_H

#include "symbolize/symtab.h"

struct pp_plt;

/* Both arguments must outlive the result. */
struct pp_plt *pp_plt_create(struct pp_elf_file *file, struct pp_symtab *symtab);
void pp_plt_destroy(struct pp_plt *plt);

/* The symbol that the stub at `svma` leads to, or NULL if there is no stub. */
const char *pp_plt_target(struct pp_plt *plt, uint64_t svma);

/* The symbol whose address the loader puts into the GOT slot at `svma`, or NULL. */
const char *pp_plt_slot_target(struct pp_plt *plt, uint64_t svma);

#endif
