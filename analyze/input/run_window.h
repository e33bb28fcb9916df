/*
 * The last seconds of a run that is being written, in flat memory and disk space. The window
 * consumes the run: it gives back the space of what it has read, and removes finished files.
 * Times are the caller's, by any clock that does not go back.
 */
#ifndef PP_ANALYZE_INPUT_RUN_WINDOW_H
#define PP_ANALYZE_INPUT_RUN_WINDOW_H

#include "analyze/model/recording.h"

typedef struct pp_run_window pp_run_window;

/* `run` may also be an output folder, in which the run is yet to be made. */
struct pp_run_window *pp_run_window_create(const char *run);
void pp_run_window_destroy(struct pp_run_window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_run_window, pp_run_window_destroy)

/* Read what is new, and let the window begin at `from_ns`, which is no earlier than before. */
void pp_run_window_advance(struct pp_run_window *window, uint64_t from_ns, uint64_t now_ns);

/*
 * A finished recording of the window; a sample that began earlier is shortened. It has no images
 * if none has begun. Copies of binaries that the files carry are in just one recording, so name
 * them all with one symbol cache.
 */
struct pp_recording *pp_run_window_recording(struct pp_run_window *window);

#endif
