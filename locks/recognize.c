#include "locks/recognize.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "format/common.h"
#include "interpreters/base/pthread.h"
#include "locks/owner.h"

enum {
	LOCK_PI2 = 13, /* FUTEX_LOCK_PI2, which older headers lack */
	CONTENDED = 2, /* a lock word: 0 is free, 1 taken, and 2 taken with waiters */
	/* Bits of a glibc mutex's `kind`. The two for elision are above these. */
	KIND_ROBUST = 16,
	KIND_PRIO_INHERIT = 32,
	KIND_PRIO_PROTECT = 64,
	KIND_SHARED = 128,
	KIND_BITS = 0x3f3,
	PRIO_CEILING_SHIFT = 19, /* in the lock word, with KIND_PRIO_PROTECT */
};

struct futex_wait {
	struct pp_memory *memory;
	uint64_t avma;
	uint32_t operation, value;
	bool is_shared, is_timed, is_realtime;
};

/* Each of these tells whether the wait is for one kind of lock, and if so where that lies. */
typedef bool lock_test(const struct futex_wait *wait, struct pp_lock_place *lock_ret);

static bool found(const struct futex_wait *wait, enum pp_lock_shape shape, unsigned futex_offset,
		  struct pp_lock_place *lock_ret)
{
	*lock_ret = (struct pp_lock_place){ wait->avma - futex_offset, shape, futex_offset };
	return true;
}

static bool is_priority_inheriting(const struct futex_wait *wait)
{
	return wait->operation == FUTEX_LOCK_PI || wait->operation == LOCK_PI2;
}

/* The word holds the owner and FUTEX_WAITERS. In musl's mutex it follows the type. */
static bool test_owner_in_word(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	struct pp_glibc_mutex mutex;
	uint32_t type;

	if (!is_priority_inheriting(wait) && !(wait->value & FUTEX_WAITERS))
		return false;
	if (wait->avma % 8 == 4 && PP_LOCK_READ(wait->memory, wait->avma - 4, type) &&
	    (type & ~0x8fU) == 0)
		return found(wait, PP_SHAPE_MUSL_MUTEX, 4, lock_ret);
	return (is_priority_inheriting(wait) ||
		(PP_LOCK_READ(wait->memory, wait->avma, mutex) && (mutex.kind & KIND_ROBUST) &&
		 (mutex.kind & ~KIND_BITS) == 0)) &&
	       found(wait, PP_SHAPE_ROBUST_MUTEX, 0, lock_ret);
}

static bool is_gil(struct pp_memory *memory, uint64_t avma)
{
	struct pp_gil gil;

	return PP_LOCK_READ(memory, avma, gil) && gil.locked <= 1 && gil.interval_us >> 40 == 0 &&
	       gil.switch_number > 0 && gil.switch_number >> 40 == 0 &&
	       pp_python_state_tid(memory, gil.last_holder) != 0;
}

/*
 * A condition variable follows struct pp_gil, and its mutex follows that. The futex words of a
 * pthread_cond_t are at 32 and 36 from glibc 2.41 on, at 40 and 44 from 2.25 on, and before at 4.
 */
static bool test_gil(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	enum { COND = sizeof(struct pp_gil), MUTEX = COND + 48 };
	static const uint8_t offsets[] = { COND + 32, COND + 40, COND };

	if (wait->is_shared)
		return false;
	if (!wait->is_timed)
		return wait->value == CONTENDED && is_gil(wait->memory, wait->avma - MUTEX) &&
		       found(wait, PP_SHAPE_GIL, MUTEX, lock_ret);
	for (size_t i = 0; i < PP_COUNT_OF(offsets); i++) {
		unsigned offset = offsets[i] + wait->avma % 8;

		if (is_gil(wait->memory, wait->avma - offset))
			return found(wait, PP_SHAPE_GIL, offset, lock_ret);
	}
	return false;
}

/* The kernel wakes a joiner at the thread's `tid`, or from glibc 2.43 on at its `joinstate`. */
static bool test_join(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	uint64_t pthread = wait->avma - (wait->value == CONTENDED ? PP_GLIBC_JOINSTATE_OFFSET
								  : PP_GLIBC_TID_OFFSET);

	if (!wait->is_shared || wait->value == 0 || pp_pthread_tid(wait->memory, pthread) == 0)
		return false;
	*lock_ret = (struct pp_lock_place){ pthread, PP_SHAPE_THREAD, 0 };
	return true;
}

static bool test_stream(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	return wait->operation == FUTEX_WAIT && wait->value == CONTENDED &&
	       found(wait, PP_SHAPE_STREAM, 0, lock_ret) &&
	       pp_lock_owner(wait->memory, *lock_ret) != 0;
}

/* Both futex words have bit 1 set while someone waits. Readers may wait on `readers` too. */
static bool test_rwlock(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	bool is_on_readers = wait->value > 3;
	unsigned offset = is_on_readers ? 0 : 8 + wait->avma % 8;
	struct pp_glibc_rwlock lock;

	if (wait->value < 2 || (is_on_readers && !(wait->value & PP_RWLOCK_RWAITING)) ||
	    !PP_LOCK_READ(wait->memory, wait->avma - offset, lock))
		return false;
	return (lock.readers & PP_RWLOCK_WRLOCKED) && lock.readers >> 3 < PP_TID_LIMIT &&
	       lock.wrphase_futex <= 3 && lock.writers_futex <= 3 && lock.writers_futex > 0 &&
	       lock.pad3 == 0 && lock.pad4 == 0 && lock.writer < PP_TID_LIMIT &&
	       lock.shared == wait->is_shared && found(wait, PP_SHAPE_RWLOCK, offset, lock_ret);
}

/*
 * Only a wait with a timeout has FUTEX_WAIT_BITSET, and then only an owner tells the mutex from a
 * condition variable. Without a timeout, the mutex may be caught between two owners.
 */
static bool test_mutex(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	struct pp_glibc_mutex mutex;

	if (wait->avma % 8 != 0 || wait->value % (1U << PRIO_CEILING_SHIFT) != CONTENDED ||
	    (wait->operation != FUTEX_WAIT && !wait->is_timed) ||
	    !PP_LOCK_READ(wait->memory, wait->avma, mutex))
		return false;
	return (mutex.kind & ~(KIND_BITS - KIND_ROBUST - KIND_PRIO_INHERIT)) == 0 &&
	       (wait->value == CONTENDED || (mutex.kind & KIND_PRIO_PROTECT)) &&
	       ((mutex.kind & KIND_SHARED) != 0) == wait->is_shared && mutex.owner < PP_TID_LIMIT &&
	       mutex.users < PP_TID_LIMIT &&
	       (!wait->is_timed || (mutex.owner != 0 && mutex.users > 0)) &&
	       found(wait, PP_SHAPE_MUTEX, 0, lock_ret);
}

/* Readers and writers each wait on a counter of wake-ups, and count themselves as queued. */
static bool test_old_rwlock(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	enum { MANY = 1 << 16 };
	unsigned offset = 8 + wait->avma % 8;
	struct pp_glibc_rwlock lock;

	if (!PP_LOCK_READ(wait->memory, wait->avma - offset, lock))
		return false;
	return lock.old.lock <= CONTENDED && lock.old.readers < MANY &&
	       lock.old.readers_queued < MANY && lock.old.writers_queued < MANY &&
	       (offset == 8 ? lock.old.readers_queued : lock.old.writers_queued) > 0 &&
	       lock.writer < PP_TID_LIMIT && (lock.writer != 0) != (lock.old.readers != 0) &&
	       lock.shared == (wait->is_shared ? FUTEX_PRIVATE_FLAG : 0) &&
	       (wait->operation == FUTEX_WAIT || wait->is_timed) &&
	       found(wait, PP_SHAPE_OLD_RWLOCK, offset, lock_ret);
}

/*
 * Semaphores, condition variables and parked threads wait on 0, and they are most of all waits. The
 * one lock that does so is Rust's RwLock, with these arguments.
 */
static bool test_word(const struct futex_wait *wait, struct pp_lock_place *lock_ret)
{
	if (wait->value == 0 &&
	    (wait->operation != FUTEX_WAIT_BITSET || wait->is_timed || wait->is_realtime))
		return false;
	return found(wait,
		     wait->value == CONTENDED && !wait->is_timed ? PP_SHAPE_CONTENDED_WORD
								 : PP_SHAPE_WORD,
		     0, lock_ret);
}

bool pp_lock_recognize(struct pp_memory *memory, const struct pp_blocked_call *call,
		       struct pp_lock_place *lock_ret, struct pp_lock_holder *holder_ret)
{
	/* The strictest come first. */
	static lock_test *const tests[] = {
		test_owner_in_word, test_gil,	test_join,	 test_stream,
		test_rwlock,	    test_mutex, test_old_rwlock, test_word,
	};
	/* futex(address, operation, value, timeout) */
	const struct futex_wait wait = {
		.memory = memory,
		.avma = call->arguments[0],
		.operation = call->arguments[1] & FUTEX_CMD_MASK,
		.value = call->arguments[2],
		.is_shared = !(call->arguments[1] & FUTEX_PRIVATE_FLAG),
		.is_timed = call->arguments[3] != 0,
		.is_realtime = call->arguments[1] & FUTEX_CLOCK_REALTIME,
	};

	if (!call->is_in_call || call->number != SYS_futex || wait.avma % 4 != 0 ||
	    wait.avma < PP_LEAST_PAGE_BYTES || wait.avma >> PP_LOCK_ADDRESS_BITS != 0)
		return false;
	if (wait.operation != FUTEX_WAIT && wait.operation != FUTEX_WAIT_BITSET &&
	    !is_priority_inheriting(&wait))
		return false;
	for (size_t i = 0; i < PP_COUNT_OF(tests); i++) {
		if (!tests[i](&wait, lock_ret))
			continue;
		/* A join uses a shared futex, and a waiter for the GIL always tries again. */
		*holder_ret = (struct pp_lock_holder){
			.is_shared = wait.is_shared && lock_ret->shape != PP_SHAPE_THREAD,
			.is_timed = wait.is_timed && lock_ret->shape != PP_SHAPE_GIL,
		};
		return true;
	}
	return false;
}
