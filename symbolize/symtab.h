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

/* Where that function starts, or 0. */
uint64_t pp_symtab_start(struct pp_symtab *symtab, uint64_t svma);

/* The range of that function, or else of the last one that starts before `svma`; or NULL. */
const struct pp_svma_range *pp_symtab_function_before(struct pp_symtab *symtab, uint64_t svma);

struct pp_symbol {
	const char *name;
	bool is_weak, is_exported, is_versioned;
	bool is_resolver; /* an ifunc, which has the address of its resolver */
};

/* Whether that function has more than one symbol. */
bool pp_symtab_has_aliases(struct pp_symtab *symtab, uint64_t svma);

/* All of them, as struct pp_symbol, with that of pp_symtab_function first. Use g_array_unref. */
GArray *pp_symtab_aliases(struct pp_symtab *symtab, uint64_t svma);

/* The address of the function that is exported under `name`. 0 if there is none, or an ifunc. */
uint64_t pp_symtab_export(struct pp_symtab *symtab, const char *name);

/* The source file that an STT_FILE symbol gives to that function, if it is static; or NULL. */
const char *pp_symtab_source(struct pp_symtab *symtab, uint64_t svma);

/*
 * The nearest label before `svma`, or NULL. A label is a symbol whose st_size is zero, as in
 * assembly with no .size directive. `start_svma` is the start of the FDE that covers `svma`, or
 * NULL if there is none: a label before that start belongs to another function.
 */
const char *pp_symtab_label(struct pp_symtab *symtab, uint64_t svma, const uint64_t *start_svma);

#endif
