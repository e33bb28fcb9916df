/*
 * Finding a dynamic symbol as the loader would, but without dlsym. Before glibc 2.34 a program may
 * lack that, and it calls malloc, sets dlerror and mistakes the default version.
 * Context: the program's threads, also before libc or a sanitizer is set up. A search that passes
 * the objects that came with the program must not meet an unload.
 */
#ifndef PP_PRELOAD_HOST_LIBC_SYMBOLS_H
#define PP_PRELOAD_HOST_LIBC_SYMBOLS_H

#include "unwind/elf/loaded_elf.h"

/* One object of the loader's list after another. It must not be moved. */
struct pp_symbol_search {
	const struct link_map *next;
	struct pp_memory memory;
	struct pp_elf_symbols symbols;
};

/* As with RTLD_NEXT, the search begins after this library; or at libc, if that is before it. */
void pp_symbols_begin(struct pp_symbol_search *search);

/* Go on to the next object. False at the end. */
bool pp_symbols_advance(struct pp_symbol_search *search);

/* This object's definition at `version`, which may be NULL, or else its default one; or NULL. */
void *pp_symbols_find(const struct pp_symbol_search *search, const char *name, const char *version);

/* Whether this object is one of glibc's own libraries, such as libc or libpthread. */
bool pp_symbols_are_glibcs(const struct pp_symbol_search *search);

/* The first definition in such a search. */
void *pp_symbol_next(const char *name, const char *version);

/* The first of all, as with RTLD_DEFAULT. */
void *pp_symbol_first(const char *name);

/* Whether the address is in one of glibc's own libraries. */
bool pp_is_in_glibc(const void *address);

/* A reader of this process that checks nothing. */
struct pp_memory pp_memory_in_place(void);

#endif
