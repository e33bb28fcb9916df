/* The tables in which interpreters keep the lines of a function's bytecode. */
#ifndef PP_ANALYZE_RUNTIMES_LINE_TABLES_H
#define PP_ANALYZE_RUNTIMES_LINE_TABLES_H

#include "format/stream/records.h"

/*
 * The line of the instruction at `position`, which counts units of two bytes. 0 if it has none, if
 * the table is damaged or ends before it, or if the format is not known.
 */
uint32_t pp_line_table_find(const struct pp_function_record *function, uint32_t position);

#endif
