/* The life of a struct pp_image, for analyze/model/recording.c. */
#ifndef PP_ANALYZE_MODEL_IMAGE_H
#define PP_ANALYZE_MODEL_IMAGE_H

#include "analyze/model/recording.h"

/* An entry of image->events: a record in its encoded form. */
struct pp_event {
	uint64_t time_ns;
	struct pp_bytes bytes;
};

struct pp_image *pp_image_create(const char *path, const struct pp_record *process);
void pp_image_destroy(struct pp_image *image);

/* What is added from now on comes from the file that this PROCESS record begins. */
void pp_image_begin_piece(struct pp_image *image, const struct pp_record *process);

/* Store a record that is not about threads or samples. */
void pp_image_keep_event(struct pp_image *image, const struct pp_record *record);

/* Nothing more will be added: put samples and events in order. */
void pp_image_finish(struct pp_image *image);

/* Keep one of each sample and event that several files had. Both must be in time order. */
void pp_image_drop_repeats(struct pp_image *image);

/* Work out the mappings, the code, the counters, the settings and an exec from the events. */
void pp_image_replay_events(struct pp_image *image);

/* A terminated copy that lives as long as the image. */
const char *pp_image_keep(struct pp_image *image, struct pp_bytes bytes);

#endif
