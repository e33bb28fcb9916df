/* Waits that can never end: a cycle of any length, or a holder that has ended. */
#ifndef PP_ANALYZE_LOCKS_DEADLOCKS_H
#define PP_ANALYZE_LOCKS_DEADLOCKS_H

#include "analyze/model/profile.h"

/* Fill in the profile's deadlocks from its waits, in time linear in their number. */
void pp_deadlocks_find(struct pp_profile *profile);

/* Whether the filters leave any of its threads, and any of its time. */
bool pp_deadlock_is_selected(const struct pp_profile *profile, const struct pp_deadlock *deadlock);

/* A sentence or two that begin with "Deadlock". Free with g_free. */
char *pp_deadlock_describe(const struct pp_profile *profile, const struct pp_deadlock *deadlock);

#endif
