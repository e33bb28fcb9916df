/* From the paths that the user names to a recording, whatever the formats of the files. */
#ifndef PP_ANALYZE_INPUT_LOAD_H
#define PP_ANALYZE_INPUT_LOAD_H

#include "analyze/model/load_options.h"
#include "analyze/model/recording.h"

/* Read and merge `inputs`, a NULL-terminated list; none means the default output folder. */
struct pp_recording *pp_recording_load(const char *const *inputs,
				       const struct pp_load_options *options, GError **error);

/*
 * Unpack an archive, and give a struct pp_recording for each of its runs, oldest first. Each has
 * its `files`, but has read none. The array does not own them.
 */
GPtrArray *pp_archive_list_runs(const char *path, const struct pp_load_options *options,
				GError **error);

/* Read and merge the `files` of such a recording. */
bool pp_recording_read_files(struct pp_recording *recording, const struct pp_load_options *options,
			     GError **error);

#endif
