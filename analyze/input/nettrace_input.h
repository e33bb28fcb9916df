/* A .nettrace file as a recording of one image. */
#ifndef PP_ANALYZE_INPUT_NETTRACE_INPUT_H
#define PP_ANALYZE_INPUT_NETTRACE_INPUT_H

#include "analyze/model/recording.h"

/* Whether `path` is a regular file that starts as a trace of any version does, gzipped or not. */
bool pp_is_nettrace_file(const char *path);

/* Add such a file. */
bool pp_recording_read_nettrace(struct pp_recording *recording, const char *path, GError **error);

/*
 * Add the file whose bytes, after any gzip is undone, are `contents`: those for which
 * pp_nettrace_has_magic holds. They are copied. A cut or damaged tail is a warning.
 */
bool pp_recording_add_nettrace(struct pp_recording *recording, const char *path,
			       struct pp_bytes contents, GError **error);

#endif
