/*
 * Charging each wait to what the holder of its lock was doing.
 *
 * The library marks the samples of a thread that holds a contended lock, and a wait is shared out
 * among the marked samples of its time. One that is too short to have any goes to the nearest.
 *
 * A process that is sampled from outside has no marks, and neither has the holder of a shared lock
 * that it never waits for. There any sample of the holder counts, but only in a long wait during
 * which no other waiter was woken: else the holder may well have been outside the lock.
 */
#ifndef PP_ANALYZE_LOCKS_CHARGES_H
#define PP_ANALYZE_LOCKS_CHARGES_H

#include "analyze/model/profile.h"

/*
 * Fill in the profile's charges, for the waits that count. All threads' samples must be there,
 * where pp_lock_waits_find saw them. There are at most a million more charges than waits.
 */
void pp_charges_find(struct pp_profile *profile);

#endif
