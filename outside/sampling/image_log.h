/* Writing a sampled image: each piece gets what it needs to be read alone. */
#ifndef PP_OUTSIDE_SAMPLING_IMAGE_LOG_H
#define PP_OUTSIDE_SAMPLING_IMAGE_LOG_H

#include "outside/sampling/model.h"

/* A time of 0 becomes now. */
void pp_image_log(struct pp_sampled_image *image, struct pp_record record);

void pp_image_log_count(struct pp_sampled_image *image, enum pp_counter counter, uint64_t amount);
void pp_image_log_note(struct pp_sampled_image *image, const char *text, int error);

/* What has the image's modules written as they come and go. */
struct pp_code_map_listener pp_image_log_listener(struct pp_sampled_image *image);

void pp_image_log_sample(struct pp_outside_thread *thread, struct pp_stream_sample sample);

/* Time that passed at a stack that nobody saw. Nothing is written for a weight of 0. */
void pp_image_log_unseen(struct pp_outside_thread *thread, enum pp_activity activity,
			 uint64_t time_ns, uint64_t weight_ns);

void pp_image_log_name(struct pp_outside_thread *thread, const char *name);
void pp_image_log_thread_end(struct pp_outside_thread *thread, uint64_t time_ns);

/* Write what has gathered, unless that was done lately. */
void pp_image_log_flush(struct pp_sampled_image *image, uint64_t now_ns);

/* End the piece with `last`, an END or an EXEC. What is written later goes into the next. */
void pp_image_log_close(struct pp_sampled_image *image, struct pp_record last);

/* Make the next piece now, so that it counts among those that are kept. */
void pp_image_log_begin_piece(struct pp_sampled_image *image);

#endif
