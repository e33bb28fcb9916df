/*
 * A measure is what the weights of a profile stand for, and what --measure chooses: time, bytes
 * allocated and so on. It says how the profile's samples are made from a recording. The views, the
 * exports, diff and the page know only that. analyze/passes/measures.def lists the measures.
 */
#ifndef PP_ANALYZE_MODEL_MEASURE_H
#define PP_ANALYZE_MODEL_MEASURE_H

#include <glib.h>

#include "analyze/model/kind.h"

struct pp_image;
struct pp_profile;
struct pp_recording;

struct pp_measure {
	struct pp_sample_kind kind; /* of its samples; the name is the one that --measure takes */
	const char *words; /* after an amount, as in "12 MB allocated"; NULL for "of NAME" */
	bool is_of_heap;   /* it needs the heap's events, and applies the range of time itself */

	/* Whether the recording has what it is made from. NULL if every recording has. */
	bool (*is_in)(const struct pp_recording *recording);
	const char *if_absent; /* the error otherwise, which says how to record it */

	/*
	 * Optional. Each is called once, when processes, threads and the range of time have been
	 * chosen, and before any samples are made. The first says whether those can be measured.
	 */
	bool (*check)(const struct pp_profile *profile, GError **error);
	void (*prepare)(struct pp_profile *profile);

	/*
	 * A new array of struct pp_sample in time order, whose threads, stacks and times are those
	 * of `image`. They are then named, stitched, hidden and filtered as any others. The other
	 * images may have lost their samples by then. NULL stands for the image's own samples.
	 */
	GArray *(*samples_of)(const struct pp_profile *profile, const struct pp_image *image);

	/* Optional. It is called last, after the filters. */
	void (*finish)(struct pp_profile *profile);
};

/* The samples as they were recorded. */
extern const struct pp_measure pp_measure_time;

#endif
