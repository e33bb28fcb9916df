/*
 * Folded functions: different functions that share one copy of their code, because a linker
 * (--icf) or a compiler found it identical. A symbol table shows them as it shows aliases.
 */
#ifndef PP_SYMBOLIZE_FOLDING_H
#define PP_SYMBOLIZE_FOLDING_H

#include "symbolize/binary.h"

/* A name for all the functions that are folded at `svma`, as in `a | b`; NULL if there is one. */
const char *pp_folded_name(struct pp_binary *binary, uint64_t svma);

/* Whether a symbol at `svma` has this name, which is interned. */
bool pp_folded_has(struct pp_binary *binary, uint64_t svma, const char *name);

#endif
