/* The recording format, version 1: its framing and its samples. docs/format.md has the bytes. */
#ifndef PP_FORMAT_STREAM_STREAM_H
#define PP_FORMAT_STREAM_STREAM_H

#include "format/cursor.h"

#define PP_STREAM_MAGIC "PREPROF\n"
#define PP_STREAM_SUFFIX ".preprof"

enum {
	PP_STREAM_VERSION = 1,
	PP_STREAM_HEADER_SIZE = 16,
	PP_STREAM_ERRNO_OFFSET = 12, /* a u32: why writing had to stop, or 0 */
	PP_BLOCK_HEADER_SIZE = 8,
	PP_BLOCK_MAX_SIZE = 64 << 20,
	PP_STACK_MAX_FRAMES = 4352, /* 4,096 addresses, and room for annotations */
	PP_DICTIONARY_BITS = 13,
};

/* Why a stack ends where it does. All but the first mean that it is cut. */
enum pp_stop {
	PP_STOP_ROOT,
	PP_STOP_FULL,	    /* too deep */
	PP_STOP_OFF_STACK,  /* the next frame is not in readable memory */
	PP_STOP_NO_ADVANCE, /* the next frame overlaps or precedes the last */
	PP_STOP_NO_RULE,    /* neither a table nor a credible frame pointer */
	PP_STOP_BAD_RULE,   /* a damaged table, or one that needs an unknown register */
	PP_STOP_UNSEEN,	    /* the time is known, but no stack was seen: there are no frames */
};

enum pp_activity { PP_RUNNING, PP_RUNNABLE, PP_BLOCKED, PP_ACTIVITY_UNKNOWN };

/* The thread's state as its language runtime gave it when the sample was taken. */
enum pp_mark { PP_MARK_NONE, PP_MARK_MANAGED, PP_MARK_EXTERNAL, PP_MARK_TRAPPED };

enum {
	PP_SAMPLE_FROM_PERF = 1, /* its thread was on the perf engine */
	PP_SAMPLE_IN_KERNEL = 2, /* known to be system time */
	PP_SAMPLE_OPEN = 4,	 /* a wait that has not ended: see PROGRESS and SAMPLE_END */
	PP_SAMPLE_HAS_SYSCALL = 8,
	PP_SAMPLE_BY_FRAME_POINTER = 16, /* at least one step had no unwind table */
	PP_SAMPLE_UNTIMED_WAIT = 32,	 /* a futex wait with no timeout */
	PP_SAMPLE_IN_USER = 64,	    /* known to be user time, which PP_SAMPLE_FROM_PERF may imply */
	PP_SAMPLE_FILE_FLAGS = 127, /* all of the above: readers ignore any other */
};

/*
 * A frame below 2^56 is an address inside an instruction: the interrupted one, or a call. Any
 * other is an annotation, with its kind in bits 56 to 59; readers skip kinds that they don't know.
 */
#define PP_FRAME_KIND_SHIFT 56

struct pp_stream_sample {
	uint64_t time_ns;
	uint64_t weight;	/* the nanoseconds that end at `time_ns` */
	const uint64_t *frames; /* outermost first */
	uint32_t depth;
	uint32_t tid;
	uint32_t syscall;
	uint16_t flags;
	uint8_t stop;	  /* enum pp_stop */
	uint8_t activity; /* enum pp_activity */
	uint8_t mark;	  /* enum pp_mark */
};

#endif
