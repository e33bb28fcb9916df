/* From a symbol, as a compiler spells it, to the name of a frame. */
#ifndef PP_SYMBOLIZE_NAMES_H
#define PP_SYMBOLIZE_NAMES_H

#include <stdbool.h>

/* Whether `symbol` is mangled as in C++ (the Itanium ABI) or Rust. */
bool pp_name_is_mangled(const char *symbol);

/*
 * The demangled name with its scopes and template arguments, but with no parameters, symbol
 * version, Rust hash, ABI tag or clone suffix such as `.cold`. Release it with g_free.
 */
char *pp_name_of_symbol(const char *symbol);

#endif
