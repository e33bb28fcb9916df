/* The text of source lines, for showing beside their numbers. */
#ifndef PP_OUTPUT_HTML_SOURCE_LINES_H
#define PP_OUTPUT_HTML_SOURCE_LINES_H

#include "analyze/model/profile.h"

typedef struct pp_source_lines pp_source_lines;

/* Files changed after the recording began are not read: their lines may have moved. */
struct pp_source_lines *pp_source_lines_create(const struct pp_profile *profile);
void pp_source_lines_destroy(struct pp_source_lines *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_source_lines, pp_source_lines_destroy)

/*
 * A line, counted from 1, without the space around it and cut to a readable length; or "". It lives
 * as long as `sources`. `path` is a frame's file. A recording can name any file, so only those are
 * read that are named like source, and that source_access.h allows.
 */
const char *pp_source_line(struct pp_source_lines *sources, const char *path, uint32_t line);

#endif
