#include "analyze/model/locks.h"

const char *pp_lock_kind_name(enum pp_lock_kind kind)
{
	static const char *const names[] = {
		[PP_LOCK_GIL] = "interpreter lock",
		[PP_LOCK_MONITOR] = "monitor",
		[PP_LOCK_RUNTIME] = "runtime lock",
		[PP_LOCK_ALLOCATOR] = "malloc lock",
		[PP_LOCK_STREAM] = "stdio lock",
		[PP_LOCK_RWLOCK] = "read-write lock",
		[PP_LOCK_MUTEX] = "mutex",
		[PP_LOCK_ONCE] = "initialization",
		[PP_LOCK_LIBC] = "libc lock",
		[PP_LOCK_OTHER] = "lock",
		[PP_LOCK_JOIN] = "join",
	};

	return names[kind];
}

static void deadlock_clear(void *deadlock)
{
	g_array_unref(((struct pp_deadlock *)deadlock)->cycle);
}

struct pp_locks *pp_locks_create(void)
{
	struct pp_locks *locks = g_new(struct pp_locks, 1);

	*locks = (struct pp_locks){
		.locks = g_array_new(false, false, sizeof(struct pp_contended_lock)),
		.waits = g_array_new(false, false, sizeof(struct pp_waiting)),
		.holds = g_array_new(false, false, sizeof(struct pp_hold)),
		.charges = g_array_new(false, false, sizeof(struct pp_charge)),
		.deadlocks = g_array_new(false, false, sizeof(struct pp_deadlock)),
	};
	g_array_set_clear_func(locks->deadlocks, deadlock_clear);
	return locks;
}

void pp_locks_destroy(struct pp_locks *locks)
{
	g_array_unref(locks->locks);
	g_array_unref(locks->waits);
	g_array_unref(locks->holds);
	g_array_unref(locks->charges);
	g_array_unref(locks->deadlocks);
	g_free(locks);
}
