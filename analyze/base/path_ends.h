/* Paths by their last parts, which stay the same when a tree of sources is moved. */
#ifndef PP_ANALYZE_BASE_PATH_ENDS_H
#define PP_ANALYZE_BASE_PATH_ENDS_H

#include <stddef.h>

/* The last `parts` parts of `path`, within it; or all of it, if it has no more. */
const char *pp_path_end(const char *path, size_t parts);

/* How many whole parts two paths share at their ends. */
size_t pp_path_common_parts(const char *one, const char *other);

/* Like strcmp, from the last byte backwards. Paths that end alike then lie next to each other. */
int pp_path_compare_ends(const char *one, const char *other);

#endif
