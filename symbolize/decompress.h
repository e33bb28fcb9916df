/*
 * Decompressing debug sections. Left to itself, libdw inflates every section with zlib before it
 * answers anything, which is most of the time of a short report, and it may not know zstd.
 */
#ifndef PP_SYMBOLIZE_DECOMPRESS_H
#define PP_SYMBOLIZE_DECOMPRESS_H

#include "symbolize/elf_file.h"

/* Whether any section has SHF_COMPRESSED. */
bool pp_elf_is_compressed(const struct pp_elf_file *file);

/*
 * A new ELF image in memory, with decompressed copies of the debug sections that are needed to name
 * frames. NULL if one is damaged. Release it with pp_elf_file_close.
 */
struct pp_elf_file *pp_elf_decompress(const struct pp_elf_file *file);

#endif
