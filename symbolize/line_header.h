/* The checksums of source files in the header of a DWARF 5 line table, which libdw passes over. */
#ifndef PP_SYMBOLIZE_LINE_HEADER_H
#define PP_SYMBOLIZE_LINE_HEADER_H

#include <glib.h>

#include "format/cursor.h"

/*
 * For the table at `offset` in .debug_line, which may be garbage: a pointer into `section` to the
 * 16 bytes of each file's DW_LNCT_MD5, by the file's index. Empty if the header has none or is
 * damaged. Use g_ptr_array_unref.
 */
GPtrArray *pp_line_header_checksums(struct pp_bytes section, uint64_t offset);

#endif
