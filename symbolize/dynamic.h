/*
 * The tables that the dynamic segment points to. They are all that a binary has whose section
 * headers were removed, as by sstrip or `llvm-objcopy --strip-sections`.
 */
#ifndef PP_SYMBOLIZE_DYNAMIC_H
#define PP_SYMBOLIZE_DYNAMIC_H

#include "symbolize/elf_file.h"

/* They belong to the file. One that is missing or damaged is NULL, which libelf takes for empty. */
struct pp_dynamic_tables {
	Elf_Data *symbols, *versions, *plt_relocations;
	struct pp_bytes names;
};

struct pp_dynamic_tables pp_dynamic_tables_of(const struct pp_elf_file *file);

#endif
