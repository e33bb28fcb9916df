/* Which lines of a source file to show around those that have samples. */
#ifndef PP_OUTPUT_SOURCE_EXCERPT_H
#define PP_OUTPUT_SOURCE_EXCERPT_H

#include "output/source/source_files.h"

/* How many lines are shown before and after one. `CONTEXT` in output/page/source.js is the same. */
enum { PP_SOURCE_CONTEXT = 3 };

struct pp_line_range {
	uint32_t first, last;
};

/* `range` with its context, as far as the file, which must be quoted, goes. */
struct pp_line_range pp_source_context(const struct pp_source_file *file,
				       struct pp_line_range range);

/*
 * All the lines of a function that has code in `known`. Its start and end are judged by its name
 * and by indentation; where those do not tell, `known` gets its context.
 */
struct pp_line_range pp_source_extent(const struct pp_source_file *file,
				      const struct pp_function *function,
				      struct pp_line_range known);

#endif
