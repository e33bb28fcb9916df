/*
 * The passes that find a profile's locks (analyze/model/locks.h), and the measure `contention`:
 * the stacks of the holders, weighed by the waiting that they caused.
 */
#ifndef PP_ANALYZE_PASSES_LOCKS_H
#define PP_ANALYZE_PASSES_LOCKS_H

#include "analyze/passes/filter.h"

/*
 * Before naming. A holder need not be among the threads that the filters choose, so if holders are
 * wanted, all threads are selected for now. Returns what pp_locks_conclude needs to undo that.
 */
bool *pp_locks_select_holders(struct pp_profile *profile);

/* Right after naming. */
void pp_locks_find(struct pp_profile *profile);

/*
 * Just before the filters are applied. It takes `selection`. For the measure `contention`, the
 * charges become the profile's samples, and so the filters choose among holders. With the option
 * `wants_locks` they choose among waits.
 */
void pp_locks_conclude(struct pp_profile *profile, const struct pp_filter *filter, bool *selection);

#endif
