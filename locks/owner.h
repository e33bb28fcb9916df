/*
 * Who has a lock, by the lock's own memory. Locks begin alike on x86-64 and arm64.
 *
 * Context: async-signal-safe. Any address may be given, and the memory may be garbage.
 */
#ifndef PP_LOCKS_OWNER_H
#define PP_LOCKS_OWNER_H

#include "format/stream/lock_frames.h"
#include "unwind/memory/target.h"

/* glibc's struct __pthread_mutex_s, which has been the same since NPTL began. */
struct pp_glibc_mutex {
	uint32_t lock, count, owner, users, kind;
};

/* The start of glibc's pthread_rwlock_t. */
struct pp_glibc_rwlock {
	union {
		struct {
			uint32_t readers, writers, wrphase_futex, writers_futex, pad3, pad4;
		};
		struct {
			uint32_t lock, readers, readers_wakeup, writer_wakeup;
			uint32_t readers_queued, writers_queued;
		} old; /* before 2.25 */
	};
	uint32_t writer, shared;
};

/* The low bits of `readers`. The count of readers is above them. */
enum { PP_RWLOCK_WRPHASE = 1, PP_RWLOCK_WRLOCKED = 2, PP_RWLOCK_RWAITING = 4 };

/* The start of CPython's struct _gil_runtime_state, less the `enabled` of a free-threaded build. */
struct pp_gil {
	uint64_t interval_us, last_holder;
	uint64_t locked; /* an int, and padding */
	uint64_t switch_number;
};

enum { PP_TID_LIMIT = 1 << 22 }; /* the kernel's PID_MAX_LIMIT */

#define PP_OWNER_READERS UINT32_MAX

/*
 * The thread id that the lock names, in the pid namespace of whoever took it; PP_OWNER_READERS; or
 * 0 if it is free, is just changing hands, or keeps no owner.
 */
uint32_t pp_lock_owner(struct pp_memory *memory, struct pp_lock_place lock);

/* The id of the thread whose pthread_t this is, or 0 if it is no thread of glibc's. */
uint32_t pp_pthread_tid(struct pp_memory *memory, uint64_t pthread);

/* The id of the thread whose PyThreadState this is, or 0. It needs no version. */
uint32_t pp_python_state_tid(struct pp_memory *memory, uint64_t state_avma);

/* Fill in `object` from that address, or give false. */
#define PP_LOCK_READ(memory, avma, object)                                                         \
	(pp_memory_copy(memory, avma, &(object), sizeof(object)) == sizeof(object))

#endif
