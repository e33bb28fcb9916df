/*
 * Tasks in a recording: records 64 to 79, and the annotation frames that refer to them.
 *
 * Nothing is written when a task is made or switched to. A sample says which tasks its thread was
 * running, and a file describes each of those, and its parents, once. Tasks that have the same
 * name and the same parent are one.
 */
#ifndef PP_FORMAT_STREAM_TASK_RECORDS_H
#define PP_FORMAT_STREAM_TASK_RECORDS_H

#include "format/stream/stream.h"

struct pp_task_record {
	uint64_t id;	    /* good for the whole image, and never 0 */
	uint64_t parent_id; /* 0 for a root */
	struct pp_bytes name;
};

/* This stands for the part of a chain of tasks that was too deep to keep. */
#define PP_TASK_ELISION "[more tasks]"

enum pp_annotation_kind {
	/* The frames after this belong to the task with this id; 0 if it could not be kept. */
	PP_ANNOTATION_TASK = 1,
	/*
	 * Optional, just outside a TASK. It holds an address in the call by which the scheduler
	 * resumed the task, and follows the frame that lay at the scheduler's stack position. That
	 * frame is the scheduler's only if it has the same function as this address.
	 */
	PP_ANNOTATION_RESUMER,
	/* A frame of an interpreter, after the native one that runs it: see function_records.h. */
	PP_ANNOTATION_INTERPRETED,
	/* Frames of the interpreter with this runtime id were here, and could not be read. */
	PP_ANNOTATION_UNREAD,
	/* A task begins here, and the frames before are its scheduler's. Its AWAITERs follow. */
	PP_ANNOTATION_AWAITERS,
	/* Like INTERPRETED, but it awaits the next frame and is not on the thread's stack. */
	PP_ANNOTATION_AWAITER,
	/* These three end a stack, in this order: see lock_frames.h. The thread holds this lock. */
	PP_ANNOTATION_LOCK_HELD = 13,
	/* It is blocked on this one. */
	PP_ANNOTATION_LOCK_WAIT,
	/* Which has this holder. */
	PP_ANNOTATION_LOCK_HOLDER,
};

static inline uint64_t pp_annotation_make(enum pp_annotation_kind kind, uint64_t value)
{
	return (uint64_t)kind << PP_FRAME_KIND_SHIFT | value;
}

/* 0 for an address. */
static inline unsigned pp_annotation_kind(uint64_t frame)
{
	return frame >> PP_FRAME_KIND_SHIFT;
}

static inline uint64_t pp_annotation_value(uint64_t frame)
{
	return frame & ((UINT64_C(1) << PP_FRAME_KIND_SHIFT) - 1);
}

#endif
