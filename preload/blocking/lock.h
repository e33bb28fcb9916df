/* Sleeping, futexes and a lock, without libc. Context: any thread, but not in our handler. */
#ifndef PP_PRELOAD_BLOCKING_LOCK_H
#define PP_PRELOAD_BLOCKING_LOCK_H

#include "format/common.h"

void pp_sleep(uint64_t duration_ns);

/* 0, or a negative errno. The timeout may be PP_NEVER. */
long pp_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_ns);
void pp_futex_wake(_Atomic uint32_t *word);

/*
 * Zero is free. The sampler never waits for the host, so it only tries. A forked child zeroes each.
 */
typedef _Atomic uint32_t pp_lock_t;
void pp_lock(pp_lock_t *lock);
bool pp_try_lock(pp_lock_t *lock);
void pp_unlock(pp_lock_t *lock);

#endif
