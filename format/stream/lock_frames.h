/*
 * Locks in a recording: the annotation frames that end a stack in wall mode. They say what lay in
 * memory where a thread waited. Whether that was a lock, and not a condition variable that looks
 * like one, is for a reader to judge from the functions of the stack.
 */
#ifndef PP_FORMAT_STREAM_LOCK_FRAMES_H
#define PP_FORMAT_STREAM_LOCK_FRAMES_H

#include "format/stream/task_records.h"

/* What the memory at a futex looked like. These values are stored in recordings. */
enum pp_lock_shape {
	PP_SHAPE_WORD,		 /* nothing but the futex word is known */
	PP_SHAPE_CONTENDED_WORD, /* the same, and it was 2, as in the usual three-state lock */
	PP_SHAPE_MUTEX,		 /* glibc's pthread_mutex_t */
	PP_SHAPE_ROBUST_MUTEX,	 /* or priority-inheriting: the futex word has the owner */
	PP_SHAPE_MUSL_MUTEX,
	PP_SHAPE_RWLOCK,     /* glibc's pthread_rwlock_t, from 2.25 on */
	PP_SHAPE_OLD_RWLOCK, /* and before */
	PP_SHAPE_STREAM,     /* the lock of one of glibc's FILEs */
	PP_SHAPE_GIL,	     /* CPython's interpreter lock */
	PP_SHAPE_THREAD,     /* no lock: a thread that is being joined, which is its own holder */
	PP_SHAPES,
};

struct pp_lock_place {
	uint64_t avma;	      /* where the lock begins; a multiple of 4, below 2^48 */
	uint8_t shape;	      /* enum pp_lock_shape */
	uint8_t futex_offset; /* of the word that is waited on: a multiple of 4, below 128 */
};

/* These values are stored in recordings. */
enum pp_holder_state {
	PP_HOLDER_UNKNOWN,
	PP_HOLDER_THREAD,  /* a live thread of this process */
	PP_HOLDER_ABSENT,  /* the lock names a thread that this process does not have */
	PP_HOLDER_READERS, /* who are counted, and not named */
};

struct pp_lock_holder {
	uint32_t tid;
	uint8_t state;	   /* enum pp_holder_state */
	bool is_shared;	   /* other processes, in any pid namespace, may use the lock */
	bool is_timed;	   /* the waiter will give up */
	bool is_confirmed; /* in a snapshot: it was still so after all threads had been read */
};

/* A frame has the tag from PP_LOCK_TAG_SHIFT on, so an address's highest bit goes in its lowest. */
enum { PP_LOCK_ADDRESS_BITS = 48, PP_LOCK_TAG_SHIFT = 47 };

/* `kind` is PP_ANNOTATION_LOCK_WAIT or PP_ANNOTATION_LOCK_HELD. */
static inline uint64_t pp_lock_frame(enum pp_annotation_kind kind, struct pp_lock_place place)
{
	uint64_t tag = place.shape << 5 | place.futex_offset / 4;
	uint64_t low = place.avma % (UINT64_C(1) << PP_LOCK_TAG_SHIFT);

	return pp_annotation_make(kind,
				  tag << PP_LOCK_TAG_SHIFT | low | place.avma >> PP_LOCK_TAG_SHIFT);
}

static inline struct pp_lock_place pp_lock_frame_place(uint64_t frame)
{
	unsigned tag = pp_annotation_value(frame) >> PP_LOCK_TAG_SHIFT;
	uint64_t low = frame % (UINT64_C(1) << PP_LOCK_TAG_SHIFT) & ~UINT64_C(1);

	return (struct pp_lock_place){ (frame & 1) << PP_LOCK_TAG_SHIFT | low, tag >> 5,
				       (tag & 31) * 4 };
}

static inline uint64_t pp_holder_frame(struct pp_lock_holder holder)
{
	uint64_t tag = holder.is_confirmed << 6 | holder.is_timed << 5 | holder.is_shared << 4 |
		       holder.state;

	return pp_annotation_make(PP_ANNOTATION_LOCK_HOLDER, tag << 32 | holder.tid);
}

static inline struct pp_lock_holder pp_holder_frame_holder(uint64_t frame)
{
	return (struct pp_lock_holder){ (uint32_t)frame, frame >> 32 & 15, frame >> 36 & 1,
					frame >> 37 & 1, frame >> 38 & 1 };
}

static inline bool pp_is_lock_frame(uint64_t frame)
{
	unsigned kind = pp_annotation_kind(frame);

	return kind >= PP_ANNOTATION_LOCK_HELD && kind <= PP_ANNOTATION_LOCK_HOLDER;
}

#endif
