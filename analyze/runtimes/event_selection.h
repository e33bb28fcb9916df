/*
 * A selection: the runtime events of one image, with the range of time and the threads that a
 * profile's filters chose.
 */
#ifndef PP_ANALYZE_RUNTIMES_EVENT_SELECTION_H
#define PP_ANALYZE_RUNTIMES_EVENT_SELECTION_H

#include "analyze/model/profile.h"
#include "format/readers/nettrace.h"
#include "format/stream/records.h"

/*
 * The image's .NET events, on its clock; there may be none. The trace must not outlive the image.
 * `kinds_ret`, unless NULL, gets the enum pp_event_kind bits that were asked for.
 */
struct pp_nettrace *pp_image_nettrace(const struct pp_image *image, unsigned *kinds_ret);

struct pp_event_selection {
	const struct pp_image *image;
	const struct pp_nettrace *trace;
	unsigned kinds; /* enum pp_event_kind */
	uint32_t process;
	uint64_t from_ns, until_ns; /* times of day */
	GHashTable *chosen_tids;    /* by --thread; NULL if all are */
};

typedef void pp_event_selection_visitor(const struct pp_event_selection *selection, void *data);

/* Visit each image of the selected processes. */
void pp_event_selections_visit(const struct pp_profile *profile, pp_event_selection_visitor *visit,
			       void *data);

/* Whether the filters keep a time of day, and a thread. */
bool pp_event_selection_has_time(const struct pp_event_selection *selection,
				 uint64_t time_of_day_ns);
bool pp_event_selection_has_thread(const struct pp_event_selection *selection, uint32_t tid);

/*
 * Whether any of an event lies in the range, and how much. One whose duration is PP_UNKNOWN is
 * taken to be an instant, and its part is unknown. output/page/runtime.js goes by the same rules.
 */
bool pp_event_selection_overlaps(const struct pp_event_selection *selection, uint64_t start_ns,
				 int64_t duration_ns);
int64_t pp_event_selection_part(const struct pp_event_selection *selection, uint64_t start_ns,
				int64_t duration_ns);

/* Whether its samples say when a thread was on a CPU. */
bool pp_image_has_cpu_samples(const struct pp_image *image);

/* A blob of a record as a string in `texts`. */
const char *pp_blob_text(GStringChunk *texts, struct pp_bytes blob);

/* The time from a record's start field to the record's own time, or PP_UNKNOWN. */
int64_t pp_record_duration_ns(const struct pp_record *record, uint64_t start_ns);

#endif
