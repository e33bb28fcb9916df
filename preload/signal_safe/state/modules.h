/* The ELF objects that stacks pass through: each gets a MODULE record when a walk first meets it.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_MODULES_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_MODULES_H

#include "format/stream/records.h"
#include "preload/signal_safe/base/sys.h"
#include "unwind/unwind.h"

/* For struct pp_unwind_source. Async-signal-safe. */
bool pp_modules_find(void *context, uint64_t avma, struct pp_object *object_ret);
uint32_t pp_modules_generation(void);
void pp_modules_prefetch(void); /* what that will read */

/* The latest address that a walk met outside all objects since the last call, or 0. */
uint64_t pp_modules_take_unknown_address(void);

/* On the sampler: keep dlclose from unmapping anything. False if it is under way. */
bool pp_unload_guard_try(void);
void pp_unload_guard_release(void);

/* On the sampler: give a MODULE record an absolute path, valid until the next call. */
void pp_modules_resolve_path(struct pp_record *record);

/* On the sampler: a part of an object that stays loaded has a copy, which takes its symbols. */
void pp_modules_announce_copy(uint64_t avma, uint64_t copy_avma, uint64_t size);

/* Whether the object at this address was there at the start, and so is never unloaded. */
bool pp_modules_is_permanent(uint64_t avma);

/* Whether the object at this address was linked by Go. */
bool pp_modules_is_go(uint64_t avma);

void pp_modules_start(void);
void pp_modules_after_fork(void);
void pp_unload_after_fork(void);

#endif
