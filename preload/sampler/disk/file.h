/* The recording on disk: a sink that writes RUN/PID-STARTNS.preprof. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_DISK_FILE_H
#define PP_PRELOAD_SAMPLER_DISK_FILE_H

#include "preload/sampler/record/sink.h"

/* Why the file cannot be written, as a negative errno; or 0. */
long pp_file_error(void);

/* With no sampler: create or reopen the file, write what is waiting, finish it and close it. */
void pp_file_write_last(void);

/*
 * Finish this piece and begin RUN/PID-STARTNS-PIECE.preprof. After a failure, this tries anew. If
 * the next cannot be made, this one goes on.
 */
void pp_file_rotate(void);
bool pp_file_has_failed(void);

/* Whether it is closed for the moment, as release.h describes. */
bool pp_file_is_released(void);

/* Whether the file gets samples. */
void pp_file_set_paused(bool is_paused);

/* True too if there is no file. */
bool pp_file_is_paused(void);

bool pp_file_is_sink(const struct pp_sink *sink);

#endif
