/*
 * What was recorded, with addresses and no names: a set of process images (analyze/model/image.h).
 * The passes make a profile (analyze/model/profile.h) from it. The recording owns everything that
 * it points to.
 */
#ifndef PP_ANALYZE_MODEL_RECORDING_H
#define PP_ANALYZE_MODEL_RECORDING_H

#include "analyze/model/image.h"

struct pp_recording {
	GPtrArray *images;    /* struct pp_image, by time of day at their start */
	GPtrArray *warnings;  /* sentences about the input: damage, failed writes, runs left out */
	bool is_damaged;      /* some input, perhaps of no known image, could not be read whole */
	bool has_loose_files; /* some input is a file, so the rest of its run may be missing */
	GPtrArray *files;     /* the paths that were read */
	GArray *owners;	      /* uint32_t: the users who could have written any of the input */
	GPtrArray *symbol_folders; /* that came with the input */
	GPtrArray *temp_dirs;	   /* struct pp_temp_dir: where archives were unpacked */
	bool skips_heap;	   /* its events are not kept; may be set before any image */
	GHashTable *by_identity;   /* private */
};

/*
 * Every input format is turned into the records of format/stream/records.h. Begin an image with a
 * PROCESS record, add records and samples to it in any order of time, and finish the recording.
 * Only the THREAD, THREAD_END and samples of one thread id must come in their true order.
 */
struct pp_recording *pp_recording_create(void);
void pp_recording_destroy(struct pp_recording *recording);
typedef struct pp_recording pp_recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_recording, pp_recording_destroy)

/* An empty recording of some of the `files` of `whole`, which it may outlive. */
struct pp_recording *pp_recording_create_part(const struct pp_recording *whole,
					      const GPtrArray *files);

/* The user whose folder in one of root's runs holds this file, or 0. */
uint32_t pp_user_folder_of(const char *path);

/* The run that a recording's file is in, to be freed; or NULL. */
char *pp_run_of_file(const char *path);

/*
 * The image that `process` describes: a new one, or that of an earlier piece. A user can write
 * anything into their folder, so a file from there is taken to be of that user, and continues only
 * an image that is known to have run as that user.
 */
struct pp_image *pp_recording_begin_image(struct pp_recording *recording, const char *path,
					  const struct pp_record *process);

/* The image has become this user. Root does not count. */
void pp_recording_note_user(struct pp_recording *recording, struct pp_image *image, uint32_t uid);

void pp_recording_warn(struct pp_recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sort, and work out mappings, code and endings. Call it once, after all has been added. */
void pp_recording_finish(struct pp_recording *recording);

#endif
