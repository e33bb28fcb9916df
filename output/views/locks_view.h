/* What `preprof locks` prints. The profile was loaded with `wants_locks`. */
#ifndef PP_OUTPUT_VIEWS_LOCKS_VIEW_H
#define PP_OUTPUT_VIEWS_LOCKS_VIEW_H

#include "analyze/model/profile.h"
#include "output/base/json.h"
#include "output/base/text.h"

/* A table of at most `limit` locks, and the waiters and holders of the heaviest. */
void pp_locks_print(const struct pp_profile *profile, size_t limit,
		    const struct pp_terminal *terminal);

/* Set "waited_us", "doubtful_us", "deadlocks" and "locks". */
void pp_locks_add_json(const struct pp_profile *profile, size_t limit, json_t *report);

/* These two need no option of the profile. Each gives a new value. */

/* The thread, its caller, the lock and the holder. */
json_t *pp_waiting_json(const struct pp_profile *profile, const struct pp_waiting *wait);
json_t *pp_deadlocks_json(const struct pp_profile *profile);

#endif
