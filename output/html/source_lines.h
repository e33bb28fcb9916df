/* The text of source lines, for showing beside their numbers. */
#ifndef PP_OUTPUT_HTML_SOURCE_LINES_H
#define PP_OUTPUT_HTML_SOURCE_LINES_H

#include <glib.h>
#include <stdint.h>

typedef struct pp_source_lines pp_source_lines;

/* Files changed after `recorded_ns`, a time of day, are not read: their lines may have moved. */
struct pp_source_lines *pp_source_lines_create(uint64_t recorded_ns);
void pp_source_lines_destroy(struct pp_source_lines *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_source_lines, pp_source_lines_destroy)

/*
 * A line, counted from 1, without the space around it and cut to a readable length; or "". It lives
 * as long as `sources`. A recording can name any file, so only those named like source are read.
 */
const char *pp_source_line(struct pp_source_lines *sources, const char *path, uint32_t line);

#endif
