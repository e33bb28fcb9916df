/* A file in memory as the file of a loaded object, for the loader of unwind tables. */
#ifndef PP_TESTS_MADE_FILE_H
#define PP_TESTS_MADE_FILE_H

#include "unwind/dwarf/eh_frame.h"

enum { PP_MADE_FILE_BIAS = 0x50000000 };

/* The file tables of any bytes, or no bytes if there are none. Release them with g_free. */
struct pp_bytes pp_made_file_tables(struct pp_bytes file);

/* The FDE for an address in the file, as a walk would find it in an object with only those. */
bool pp_made_file_fde(struct pp_bytes tables, uint64_t svma, struct pp_fde *fde_ret);

/* Whether `file` passes for the object that the loader made of the file `loaded`. */
bool pp_made_file_is_loaded(struct pp_bytes file, struct pp_bytes loaded);

#endif
