/* The recording on disk: a sink that writes RUN/PID-STARTNS.preprof. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_DISK_FILE_H
#define PP_PRELOAD_SAMPLER_DISK_FILE_H

#include "preload/signal_safe/state/component.h"

/* Create the file, or open it again on a new sampler. 0 or a negative errno. */
long pp_file_attach(void);

/* At each pass: closes the sink if writing has failed. */
void pp_file_check(void);

void pp_file_close(enum pp_end_reason reason, int wait_status);

/* Finish this piece and begin RUN/PID-STARTNS-PIECE.preprof. After a failure, this tries anew. */
void pp_file_rotate(void);
bool pp_file_has_failed(void);

/* A descriptor, opened at the first call, that outlasts the right to follow the folder's path. */
long pp_file_run_folder(void);

/* Whether the file gets samples. A host thread gets here through pp_sampler_call. */
void pp_file_set_paused(bool is_paused);

/* True too if there is no file. */
bool pp_file_is_paused(void);

bool pp_file_is_sink(const struct pp_sink *sink);
void pp_file_after_fork(void);

#endif
