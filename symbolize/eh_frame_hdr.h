/* Where functions begin and end, by the unwind table, which even a stripped binary has. */
#ifndef PP_SYMBOLIZE_EH_FRAME_HDR_H
#define PP_SYMBOLIZE_EH_FRAME_HDR_H

#include "symbolize/elf_file.h"

/* The first address of the function that holds `svma`, or false if the table has none. */
bool pp_function_start(const struct pp_elf *file, uint64_t svma, uint64_t *start_ret);

#endif
