/* What locks, and the threads around them, are called. */
#ifndef PP_ANALYZE_LOCKS_LOCK_NAMES_H
#define PP_ANALYZE_LOCKS_LOCK_NAMES_H

#include "analyze/model/profile.h"

/* The module in whose variables the lock lies, or NULL. */
const struct pp_mapping *pp_lock_mapping(const struct pp_contended_lock *lock);

/* Its variable, such as `catalog_lock`, `server.queues[2].lock` or `server+0x40`; or NULL. */
const char *pp_lock_variable(const struct pp_profile *profile,
			     const struct pp_contended_lock *lock);

/* Each of the following is freed with g_free. */

/*
 * The variable, or else words such as "mutex at 0x7f3c2000 in push". Without the address they are
 * the same from run to run.
 */
char *pp_lock_label(const struct pp_profile *profile, const struct pp_contended_lock *lock,
		    bool has_address);

/* "worker (4711)" */
char *pp_thread_label(const struct pp_profile *profile, uint32_t thread);

/* "catalog_lock, held by worker (4711)", "the end of worker (4711)" and the like. */
char *pp_waiting_object(const struct pp_profile *profile, const struct pp_waiting *wait);

#endif
