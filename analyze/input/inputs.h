/* Turns what the user names as INPUT into the list of files to read. */
#ifndef PP_ANALYZE_INPUT_INPUTS_H
#define PP_ANALYZE_INPUT_INPUTS_H

#include "analyze/model/recording.h"

#define PP_DEFAULT_INPUT "preprof.data"

/*
 * Add to `files`, as strings to be freed, the files of `input`: a file, a run or an output folder.
 * Of an output folder it takes the newest run unless `all_runs`, and warns `recording` of others.
 */
bool pp_input_list(const char *input, bool all_runs, GPtrArray *files,
		   struct pp_recording *recording, GError **error);

/* The paths of an output folder's runs, oldest first. Any other input has none. */
GPtrArray *pp_input_runs(const char *input);

#endif
