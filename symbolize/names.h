/* From a symbol, as a compiler spells it, to the name of a frame. */
#ifndef PP_SYMBOLIZE_NAMES_H
#define PP_SYMBOLIZE_NAMES_H

#include <stdbool.h>

/*
 * Whether `symbol` starts as the mangled symbols of C++, Rust, D, Fortran or OCaml do. Ada's have
 * no mark of their own.
 */
bool pp_name_is_mangled(const char *symbol);

/*
 * The demangled name with its scopes and template arguments, but with no parameters, symbol
 * version, Rust hash, ABI tag or clone suffix such as `.cold`. The suffix of an OpenMP region
 * stays. Release it with g_free.
 */
char *pp_name_of_symbol(const char *symbol);

/* The same for a symbol that is known to come from Ada, unless it is mangled. */
char *pp_name_of_ada_symbol(const char *symbol);

/*
 * The same for a name from Go's table of functions. Type arguments become `[...]`, as in Go's own
 * tracebacks, and the escaped dots of a package's path become dots.
 */
char *pp_name_of_go_symbol(const char *symbol);

#endif
