/* The beginning and the end of a sampled image, and of its threads. */
#ifndef PP_OUTSIDE_SAMPLING_IMAGE_H
#define PP_OUTSIDE_SAMPLING_IMAGE_H

#include "outside/sampling/model.h"

/* It has no threads and no code yet. It takes `process_fd`, and a reference to `events`. */
struct pp_sampled_image *pp_sampled_image_new(struct pp_sampled_run *run, pid_t pid, int process_fd,
					      struct pp_perf_events *events, uint64_t time_ns);

/* Take the process as it is now: its CPU time so far, its threads and its code. */
void pp_sampled_image_adopt(struct pp_sampled_image *image);

/* Take its code as it is now. */
void pp_sampled_image_read_code(struct pp_sampled_image *image);

/* The image that a fork of this thread's process has made, with its one thread. */
struct pp_sampled_image *pp_sampled_image_fork(struct pp_outside_thread *parent, pid_t pid,
					       uint64_t time_ns);

/* The image that an exec has put in its place, with one thread and no code yet. */
struct pp_sampled_image *pp_sampled_image_exec(struct pp_sampled_image *before, uint64_t time_ns);

/* Finish the piece that is being written, if its period is over. Returns whether it was. */
bool pp_sampled_image_rotate(struct pp_sampled_image *image, uint64_t now_ns);

/* Finish its file with `last`, an END or an EXEC, and free it. With no type, it gets no file. */
void pp_sampled_image_end(struct pp_sampled_image *image, struct pp_record last);

static inline struct pp_outside_thread *pp_outside_thread_find(const struct pp_sampled_image *image,
							       pid_t tid)
{
	return g_hash_table_lookup(image->threads, GINT_TO_POINTER(tid));
}

/* The thread with that id. If there is none, it is one that begins at this time. */
struct pp_outside_thread *pp_outside_thread_get(struct pp_sampled_image *image, pid_t tid,
						uint64_t time_ns);

/* Write the rest of a thread that has exited, and free it. */
void pp_outside_thread_end(struct pp_outside_thread *thread, uint64_t time_ns);

#endif
