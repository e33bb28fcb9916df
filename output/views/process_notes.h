/* Sentences on the processes that were not profiled, or whose recording has no ending. */
#ifndef PP_OUTPUT_VIEWS_PROCESS_NOTES_H
#define PP_OUTPUT_VIEWS_PROCESS_NOTES_H

#include "analyze/model/profile.h"

/* Add a sentence for each cause of missing data. `sentences` frees them. */
void pp_describe_lost_processes(GPtrArray *sentences, const struct pp_profile *profile);

/* The same for processes that were asked to end, if that has cost any time to speak of. */
void pp_describe_shutdowns(GPtrArray *sentences, const struct pp_profile *profile);

/* Why it was not profiled, as words that follow "could not be profiled: ". */
const char *pp_unprofiled_cause(const struct pp_profile *profile,
				const struct pp_profile_process *process);

/* Which were sampled from outside, for a profile in which others were not. */
void pp_describe_outside(GPtrArray *sentences, const struct pp_profile *profile);

#endif
