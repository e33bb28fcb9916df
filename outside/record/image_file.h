/* The files of one process image, as the outside sampler writes them: one piece after another. */
#ifndef PP_OUTSIDE_RECORD_IMAGE_FILE_H
#define PP_OUTSIDE_RECORD_IMAGE_FILE_H

#include "format/stream/records.h"

struct pp_image_file;

/*
 * Begin the piece that `process`, a PROCESS record, describes. If it cannot be made or written,
 * all else here does nothing.
 */
struct pp_image_file *pp_image_file_open(const char *run, const struct pp_record *process);

/* A time of 0 becomes now. */
void pp_image_file_put(struct pp_image_file *file, struct pp_record record);

/* A thread's previous stack, against which its next is written. All zeros is none. */
struct pp_previous_stack {
	uint64_t *frames; /* for the owner to g_free */
	uint32_t depth, capacity;
	uint64_t epoch;
};

void pp_image_file_put_sample(struct pp_image_file *file, const struct pp_stream_sample *sample,
			      struct pp_previous_stack *previous);

/* Whether anything has been put since the last call of the next. */
bool pp_image_file_has_news(const struct pp_image_file *file);

/* Write PROGRESS, and all that is buffered. */
void pp_image_file_flush(struct pp_image_file *file, struct pp_record progress);

/* The same, with an END or an EXEC after it. Frees `file`, and returns the errno of any failure. */
int pp_image_file_close(struct pp_image_file *file, struct pp_record progress,
			struct pp_record last);

#endif
