/* libiberty's demanglers of C++, Rust and D, with bounds on their stack and on the name. */
#ifndef PP_SYMBOLIZE_DEMANGLE_H
#define PP_SYMBOLIZE_DEMANGLE_H

/*
 * The function's name without parameters, or NULL if `symbol` is none of theirs. The middle of a
 * name of over 16 KB is replaced by a hash of the symbol. Release it with g_free.
 */
char *pp_demangle(const char *symbol);

#endif
