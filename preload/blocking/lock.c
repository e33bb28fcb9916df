#include "preload/blocking/lock.h"

#include <linux/futex.h>

#include "preload/blocking/sys.h"

void pp_sleep(uint64_t duration_ns)
{
	const struct timespec duration = pp_timespec(duration_ns);

	pp_sys(nanosleep, &duration, NULL);
}

/* Not FUTEX_PRIVATE_FLAG, since the kernel's wake-up for CLONE_CHILD_CLEARTID is not private. */
long pp_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_ns)
{
	const struct timespec timeout = pp_timespec(timeout_ns);

	return pp_sys(futex, word, FUTEX_WAIT, value, timeout_ns == PP_NEVER ? NULL : &timeout);
}

void pp_futex_wake(_Atomic uint32_t *word)
{
	pp_sys(futex, word, FUTEX_WAKE, INT32_MAX);
}

enum { FREE, TAKEN, CONTENDED };

bool pp_try_lock(pp_lock_t *lock)
{
	uint32_t expected = FREE;

	return atomic_compare_exchange_strong(lock, &expected, TAKEN);
}

void pp_lock(pp_lock_t *lock)
{
	if (pp_try_lock(lock))
		return;
	/* With a timeout, since a seccomp filter may keep the holder from waking us. */
	while (atomic_exchange(lock, CONTENDED) != FREE)
		pp_futex_wait(lock, CONTENDED, 100 * PP_MS_NS);
}

void pp_unlock(pp_lock_t *lock)
{
	if (atomic_exchange(lock, FREE) == CONTENDED)
		pp_sys(futex, lock, FUTEX_WAKE, 1);
}
