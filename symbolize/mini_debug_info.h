/*
 * MiniDebugInfo, which the binaries of Fedora and its kin have: the section .gnu_debugdata is an
 * ELF file, compressed with xz, with the function symbols that .dynsym lacks.
 */
#ifndef PP_SYMBOLIZE_MINI_DEBUG_INFO_H
#define PP_SYMBOLIZE_MINI_DEBUG_INFO_H

#include "symbolize/elf_file.h"

/* That file, or NULL if there is none or it is damaged. Release it with pp_elf_file_close. */
struct pp_elf_file *pp_mini_debug_info_open(const struct pp_elf_file *binary);

#endif
