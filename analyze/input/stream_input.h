/* Files in preprof's own format, into a recording. */
#ifndef PP_ANALYZE_INPUT_STREAM_INPUT_H
#define PP_ANALYZE_INPUT_STREAM_INPUT_H

#include <stdio.h>

#include "analyze/model/recording.h"

/*
 * Add the file `in`, known to the user as `path`. What precedes a cut or damage is kept, with a
 * warning. Fails if nothing of it can be used.
 */
bool pp_stream_input_read(struct pp_recording *recording, FILE *in, const char *path,
			  GError **error);

/*
 * Add these files, the pieces of each image in order and copies only once. One that cannot be
 * used gets a warning, unless that leaves the recording with nothing.
 */
bool pp_stream_input_read_files(struct pp_recording *recording, const GPtrArray *paths,
				pp_progress *progress, GError **error);

/* The time of day at which a file begins, or PP_FOREVER if it does not say. */
uint64_t pp_stream_file_start(const char *path);

#endif
