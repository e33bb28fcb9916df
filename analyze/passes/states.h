/* The pass that finds each sample to be managed, external or trapped. */
#ifndef PP_ANALYZE_PASSES_STATES_H
#define PP_ANALYZE_PASSES_STATES_H

#include "analyze/model/profile.h"

/*
 * Set the state of every sample, and advise wall mode where long GC pauses went unseen. The profile
 * must be of time. Stacks must be named, and as yet neither stitched, hidden nor filtered.
 * `trap_functions` is NULL or a NULL-terminated list of names or shell patterns: a sample under one
 * of them is trapped.
 */
void pp_states_classify(struct pp_profile *profile, char *const *trap_functions);

/* Set `is_managed` of each function, in a profile of any measure. */
void pp_mark_managed_functions(struct pp_profile *profile);

#endif
