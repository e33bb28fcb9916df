/*
 * Reading a perf map that is still growing. Each line is "START SIZE NAME": two hexadecimal
 * numbers, with or without 0x, and a name that runs to the end of the line, which is LF or CRLF.
 * Allocates nothing; async-signal-safe; the input may be garbage.
 */
#ifndef PP_FORMAT_JIT_PERF_MAP_H
#define PP_FORMAT_JIT_PERF_MAP_H

#include "format/stream/records.h"

/*
 * Consume input up to the next line that describes code, and give that as a CODE_LOAD record with
 * no time, runtime or flags, whose name points into the input. Other lines are skipped, such as the
 * second half of a name that has a line break in it.
 *
 * False if there is none. A last line with no line break is then left in the input, unless
 * `is_whole` says that the file will not grow.
 */
bool pp_perf_map_next(struct pp_cursor *input, bool is_whole, struct pp_record *record_ret);

#endif
