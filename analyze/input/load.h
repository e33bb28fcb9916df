/* From the paths that the user names to a recording, whatever the formats of the files. */
#ifndef PP_ANALYZE_INPUT_LOAD_H
#define PP_ANALYZE_INPUT_LOAD_H

#include "analyze/model/load_options.h"
#include "analyze/model/recording.h"

/* Read and merge `inputs`, a NULL-terminated list; none means the default output folder. */
struct pp_recording *pp_recording_load(const char *const *inputs,
				       const struct pp_load_options *options, GError **error);

#endif
