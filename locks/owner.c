#include "locks/owner.h"

#include <linux/futex.h>

#include "format/common.h"
#include "interpreters/base/pthread.h"

static uint32_t tid_or_0(uint64_t number)
{
	return number < PP_TID_LIMIT ? number : 0;
}

static bool may_be_pointer(uint64_t word)
{
	return word >= PP_TID_LIMIT && word % 8 == 0 && word >> PP_LOCK_ADDRESS_BITS == 0;
}

uint32_t pp_pthread_tid(struct pp_memory *memory, uint64_t pthread)
{
	uint32_t tid;

	if (!may_be_pointer(pthread) || !pp_is_glibc_pthread(memory, pthread))
		return 0;
	return PP_LOCK_READ(memory, pthread + PP_GLIBC_TID_OFFSET, tid) ? tid_or_0(tid) : 0;
}

/*
 * `thread_id` is the one pthread_t in the state. Up to 3.10 it lies at 176. Later it moves with
 * each version, and `native_thread_id` follows it; that one is not used, as a fork leaves it stale.
 */
uint32_t pp_python_state_tid(struct pp_memory *memory, uint64_t state_avma)
{
	enum { FIRST_OFFSET = 128, OLD_OFFSET = 176 };
	uint64_t words[16];

	if (!may_be_pointer(state_avma) || !PP_LOCK_READ(memory, state_avma + FIRST_OFFSET, words))
		return 0;
	for (size_t i = 0; i + 1 < PP_COUNT_OF(words); i++) {
		bool may_be_it = tid_or_0(words[i + 1]) != 0 || FIRST_OFFSET + 8 * i == OLD_OFFSET;
		uint32_t tid = may_be_it ? pp_pthread_tid(memory, words[i]) : 0;

		if (tid != 0)
			return tid;
	}
	return 0;
}

static uint32_t mutex_owner(struct pp_memory *memory, struct pp_lock_place lock)
{
	struct pp_glibc_mutex mutex;

	if (!PP_LOCK_READ(memory, lock.avma, mutex))
		return 0;
	if (lock.shape == PP_SHAPE_ROBUST_MUTEX)
		return tid_or_0(mutex.lock & FUTEX_TID_MASK);
	return mutex.lock != 0 && mutex.users > 0 ? tid_or_0(mutex.owner) : 0;
}

/* A plain one, of type 0, holds EBUSY in place of an owner. */
static uint32_t musl_mutex_owner(struct pp_memory *memory, uint64_t avma)
{
	struct {
		uint32_t type, lock;
	} mutex;

	if (!PP_LOCK_READ(memory, avma, mutex) || (mutex.type & 15) == 0)
		return 0;
	return tid_or_0(mutex.lock & FUTEX_TID_MASK);
}

static uint32_t rwlock_owner(struct pp_memory *memory, struct pp_lock_place place)
{
	struct pp_glibc_rwlock lock;

	if (!PP_LOCK_READ(memory, place.avma, lock))
		return 0;
	if (lock.writer != 0)
		return tid_or_0(lock.writer);
	if (place.shape == PP_SHAPE_OLD_RWLOCK)
		return lock.old.readers > 0 ? PP_OWNER_READERS : 0;
	return !(lock.readers & PP_RWLOCK_WRPHASE) && lock.readers >> 3 > 0 ? PP_OWNER_READERS : 0;
}

static uint32_t stream_owner(struct pp_memory *memory, uint64_t avma)
{
	struct {
		uint32_t lock, count;
		uint64_t owner;
	} stream;

	return PP_LOCK_READ(memory, avma, stream) ? pp_pthread_tid(memory, stream.owner) : 0;
}

static uint32_t gil_owner(struct pp_memory *memory, uint64_t avma)
{
	struct pp_gil gil;

	if (!PP_LOCK_READ(memory, avma, gil) || gil.locked != 1)
		return 0;
	return pp_python_state_tid(memory, gil.last_holder);
}

uint32_t pp_lock_owner(struct pp_memory *memory, struct pp_lock_place lock)
{
	switch (lock.shape) {
	case PP_SHAPE_MUTEX:
	case PP_SHAPE_ROBUST_MUTEX:
		return mutex_owner(memory, lock);
	case PP_SHAPE_MUSL_MUTEX:
		return musl_mutex_owner(memory, lock.avma);
	case PP_SHAPE_RWLOCK:
	case PP_SHAPE_OLD_RWLOCK:
		return rwlock_owner(memory, lock);
	case PP_SHAPE_STREAM:
		return stream_owner(memory, lock.avma);
	case PP_SHAPE_GIL:
		return gil_owner(memory, lock.avma);
	case PP_SHAPE_THREAD:
		return pp_pthread_tid(memory, lock.avma);
	default:
		return 0;
	}
}
