/*
 * A profile's health in sentences: what was lost, cut or left unnamed, the notes that the library
 * recorded, and the advice of the passes.
 */
#ifndef PP_OUTPUT_VIEWS_HEALTH_NOTES_H
#define PP_OUTPUT_VIEWS_HEALTH_NOTES_H

#include "analyze/stats/health.h"

typedef struct pp_health_notes {
	GPtrArray *sentences;
	size_t serious; /* how many of the first sentences say that data is missing */
} pp_health_notes;

struct pp_health_notes *pp_health_notes_create(const struct pp_profile *profile,
					       const struct pp_health *health);

/* Add the sentences of `other`, another profile of the same recording, that are not there yet. */
void pp_health_notes_merge(struct pp_health_notes *notes, const struct pp_profile *other);

void pp_health_notes_destroy(struct pp_health_notes *notes);

/* Add only the recorded notes and the advice, which speak of no share of the time. */
void pp_describe_recorded_notes(GPtrArray *sentences, const struct pp_profile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_health_notes, pp_health_notes_destroy)

#endif
