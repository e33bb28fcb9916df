/*
 * Decompressing debug sections. Left to itself, libdw inflates every section with zlib before it
 * answers anything, which is most of the time of a short report, and it may not know zstd.
 */
#ifndef PP_SYMBOLIZE_DECOMPRESS_H
#define PP_SYMBOLIZE_DECOMPRESS_H

#include "symbolize/elf_file.h"

bool pp_elf_is_packed(const struct pp_elf *file);

/*
 * An ELF image in memory with the debug sections that naming frames takes, and those for lines if
 * `lines`, none of them compressed. NULL if one is damaged. Release it with pp_elf_close.
 */
struct pp_elf *pp_elf_unpack(const struct pp_elf *file, bool lines);

#endif
