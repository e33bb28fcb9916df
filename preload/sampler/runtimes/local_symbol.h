/* Finding a variable that an ELF file does not export. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_RUNTIMES_LOCAL_SYMBOL_H
#define PP_PRELOAD_SAMPLER_RUNTIMES_LOCAL_SYMBOL_H

#include "format/common.h"

/*
 * The svma of the variable with this name and size in the file's .symtab, or 0. The name has at
 * most 63 bytes. It reads the whole table, in about a millisecond for 10,000 symbols.
 */
uint64_t pp_local_variable(const char *path, const char *name, uint64_t size);

#endif
