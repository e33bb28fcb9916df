/* Finding the waits for locks among a profile's samples. */
#ifndef PP_ANALYZE_LOCKS_LOCK_WAITS_H
#define PP_ANALYZE_LOCKS_LOCK_WAITS_H

#include "analyze/model/profile.h"

/*
 * Take the annotations of locks off the stacks, which have just been named and have all their
 * frames, and fill in the profile's locks, waits and holds. A wait counts only if its functions
 * are those of a lock, or if they have no names and the lock's memory leaves no doubt.
 */
void pp_lock_waits_find(struct pp_profile *profile);

/* Once frames have been hidden, and before samples move: set each wait's caller. */
void pp_lock_waits_find_callers(struct pp_profile *profile);

#endif
