/* Where the machine code of a function begins and ends. */
#ifndef PP_SYMBOLIZE_CODE_BOUNDS_H
#define PP_SYMBOLIZE_CODE_BOUNDS_H

#include "symbolize/binary.h"

/*
 * Fill in all of `code` but its name, for `svma` in a binary that is loaded. False if its file does
 * not have that code, or nothing shows where an instruction before `svma` begins.
 */
bool pp_code_bounds_find(struct pp_binary *binary, uint64_t svma, struct pp_native_code *code);

/* What a compiler has added to the symbol there, such as ".cold" or ".isra.0"; or "". */
const char *pp_code_clone_suffix(struct pp_binary *binary, uint64_t svma);

/*
 * From each size that an FDE covers, as a pointer, to a GArray of the struct pp_native_code that
 * have it. `file` may be NULL. Use g_hash_table_unref.
 */
GHashTable *pp_code_by_size(struct pp_elf_file *file);

#endif
