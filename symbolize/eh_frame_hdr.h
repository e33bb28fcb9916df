/*
 * Function boundaries from .eh_frame, which even a stripped binary has. It holds an FDE (frame
 * description entry) for each function, and .eh_frame_hdr is a sorted index of those, which a
 * static program lacks.
 */
#ifndef PP_SYMBOLIZE_EH_FRAME_HDR_H
#define PP_SYMBOLIZE_EH_FRAME_HDR_H

#include "symbolize/elf_file.h"

/* The addresses of the FDE that covers `svma`. False if there is none. */
bool pp_function_range(struct pp_elf_file *file, uint64_t svma, struct pp_svma_range *range_ret);

/* The struct pp_svma_range of every FDE. Use g_array_unref. */
GArray *pp_function_ranges(struct pp_elf_file *file);

#endif
