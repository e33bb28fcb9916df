/*
 * The recording format, version 1: its constants and its records. docs/format.md has the bytes.
 *
 * A record other than a sample is a list of numbers and a list of blobs. Number 0 is always its
 * time in CLOCK_MONOTONIC nanoseconds; the enums below name the rest. What a record leaves out
 * reads as zero or empty, so fields are added at the end, and no value here ever changes.
 */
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
	PP_RECORD_MAX_NUMBERS = 16,
	PP_RECORD_MAX_BLOBS = 6,
	PP_STACK_MAX_FRAMES = 4352, /* 4,096 addresses, and room for annotations */
	PP_DICTIONARY_BITS = 13,
};

enum pp_record_type {
	PP_RECORD_SAMPLE = 1,
	PP_RECORD_RESET,	 /* what follows depends on no earlier sample */
	PP_RECORD_SAMPLE_END,	 /* the final time and weight of a thread's open sample */
	PP_RECORD_PROGRESS,	 /* the process was alive, and its open samples held, until now */
	PP_RECORD_PROCESS,	 /* first in every file */
	PP_RECORD_SETTINGS,	 /* second in every file, and again at each change */
	PP_RECORD_END,		 /* last in a file that was finished */
	PP_RECORD_MODULE,	 /* an ELF object lies here from this time on */
	PP_RECORD_MODULE_UNLOAD, /* and no longer */
	PP_RECORD_THREAD,	 /* before a thread's first sample, and again when it is renamed */
	PP_RECORD_THREAD_END,	 /* its id may come again, for another thread */
	PP_RECORD_COUNT,	 /* an amount to add to one of enum pp_counter */
	PP_RECORD_NOTE,		 /* a sentence for the user */
	PP_RECORD_CHILD,	 /* this process made another */
	PP_RECORD_CHILD_EXIT,	 /* and waited for it */
	PP_RECORD_EXEC,		 /* this process, or a child that shares its memory, calls exec */
	PP_RECORD_EXEC_FAILED,	 /* cancels the last EXEC of that process id */

	PP_RECORD_CODE_LOAD = 32, /* JIT code lies here from this time on, over whatever did */
	PP_RECORD_CODE_MOVE,
	PP_RECORD_CODE_UNLOAD,
	PP_RECORD_RUNTIME, /* a language runtime was found in the process */

	PP_RECORD_FIRST_RUNTIME_EVENT = 48, /* 48 to 63: collections and compilations */
	PP_RECORD_FIRST_ASYNC = 64,	    /* 64 to 79: tasks */
};

struct pp_record {
	uint32_t type;
	uint64_t number[PP_RECORD_MAX_NUMBERS];
	struct pp_bytes blob[PP_RECORD_MAX_BLOBS];
};

enum { PP_TIME_NS };

enum { PP_SAMPLE_END_TID = 1, PP_SAMPLE_END_WEIGHT_NS };

/* CPU times count from the start of the file. That of the program leaves out the sampler's. */
enum { PP_PROGRESS_CPU_NS = 1, PP_PROGRESS_SAMPLER_CPU_NS };

enum {
	PP_PROCESS_PID = 1,
	PP_PROCESS_PARENT_PID,
	PP_PROCESS_REALTIME_NS, /* the time of day at the record's time */
	PP_PROCESS_IS_FORK,	/* the image is a copy of its parent's, not the result of exec */
	PP_PROCESS_UID,
	PP_PROCESS_TICK_NS,
	PP_PROCESS_START_NS, /* when the image began: the same in all of its pieces and captures */
	PP_PROCESS_PIECE,    /* how many files of this image came before */
};
enum { PP_PROCESS_ARGUMENTS /* each ends with a NUL */, PP_PROCESS_HOST_NAME, PP_PROCESS_FOLDER };

enum pp_mode { PP_MODE_CPU, PP_MODE_WALL };

static inline const char *pp_mode_name(enum pp_mode mode)
{
	return mode == PP_MODE_WALL ? "wall" : "cpu";
}

enum pp_engine { PP_ENGINE_AUTO, PP_ENGINE_PERF, PP_ENGINE_TIMER };
/* The engine is the one asked for. PP_SAMPLE_FROM_PERF tells which ran. */
enum { PP_SETTINGS_MODE = 1, PP_SETTINGS_RATE_HZ, PP_SETTINGS_ENGINE, PP_SETTINGS_PAUSED };

enum pp_end_reason {
	PP_END_EXIT,	/* the status is as from waitpid */
	PP_END_STOPPED, /* recording ended before the program did; a note says why */
	PP_END_PIECE,	/* a rotated piece or a capture is over */
};
/* A file whose last record is an EXEC of its own process is finished too. */
enum { PP_END_REASON = 1, PP_END_STATUS };

enum { PP_MODULE_START_AVMA = 1, PP_MODULE_END_AVMA, PP_MODULE_BIAS, PP_MODULE_IS_PREPROF };
enum { PP_MODULE_PATH, PP_MODULE_BUILD_ID, PP_MODULE_IMAGE /* the whole file, for the vDSO */ };

/* The time of a thread's first THREAD record is its start. THREAD_END has the id alone. */
enum { PP_THREAD_TID = 1 };
enum { PP_THREAD_NAME };

enum pp_counter {
	PP_COUNT_LOST_SAMPLES,
	PP_COUNT_LOST_NS,
	PP_COUNT_LOST_RECORDS,	    /* records other than samples */
	PP_COUNT_TIMER_FALLBACKS,   /* threads that were refused a perf event */
	PP_COUNT_UNSAMPLED_THREADS, /* threads that could not be signalled, for a time or at all */
	PP_COUNT_THROTTLES,	    /* periods in which the cgroup held the process back */
	PP_COUNT_THROTTLED_NS,
	PP_COUNTERS,
};
enum { PP_COUNT_WHICH = 1, PP_COUNT_AMOUNT };

enum { PP_NOTE_ERRNO = 1 };
enum { PP_NOTE_TEXT };

/* For CHILD, CHILD_EXIT, EXEC and EXEC_FAILED. Status and CPU time are in CHILD_EXIT alone. */
enum { PP_CHILD_PID = 1, PP_CHILD_STATUS, PP_CHILD_CPU_NS };
enum { PP_CHILD_ARGUMENTS, PP_CHILD_PATH };

enum pp_runtime_id {
	PP_RUNTIME_OTHER, /* a perf map or jitdump of an unknown writer */
	PP_RUNTIME_API,
	PP_RUNTIME_CORECLR,
	PP_RUNTIME_MONO,
	PP_RUNTIME_HOTSPOT,
	PP_RUNTIME_NODE,
	PP_RUNTIME_CPYTHON,
};
enum { PP_RUNTIME_ID = 1 };
enum { PP_RUNTIME_VERSION };

/* CODE_UNLOAD has the address alone. */
enum { PP_CODE_AVMA = 1, PP_CODE_SIZE, PP_CODE_RUNTIME, PP_CODE_FLAGS, PP_CODE_NEW_AVMA };
enum {
	PP_CODE_NAME, /* as the runtime spells it */
	PP_CODE_BYTES,
	PP_CODE_LINES,	/* rows by rising offset: ULEB offset, ULEB line, file name and NUL */
	PP_CODE_UNWIND, /* the body of a jitdump unwinding record */
	/*
	 * In ULEBs: a count of methods, then a name and a file for each, both with a NUL. Then rows
	 * that tile the code from its start: a length, how many outer scopes the row before passes
	 * on, how many follow, and for each of those a method and a line.
	 */
	PP_CODE_INLINES,
};
enum {
	PP_CODE_TIME_IS_LATE = 1, /* the time is when it was noticed; the code is older */
	PP_CODE_IS_STUB = 2,	  /* the runtime's glue, not a method */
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

/* What the runtime itself said of the thread. */
enum pp_mark { PP_MARK_NONE, PP_MARK_MANAGED, PP_MARK_EXTERNAL, PP_MARK_TRAPPED };

enum {
	PP_SAMPLE_FROM_PERF = 1, /* its thread was on the perf engine */
	PP_SAMPLE_IN_KERNEL = 2, /* known to be system time */
	PP_SAMPLE_OPEN = 4,	 /* it grows with each PROGRESS, until SAMPLE_END */
	PP_SAMPLE_HAS_SYSCALL = 8,
	PP_SAMPLE_BY_FRAME_POINTER = 16, /* at least one step had no unwind table */
	PP_SAMPLE_UNTIMED_WAIT = 32,	 /* a futex wait with no timeout */
};

/*
 * A frame below 2^56 is an address inside an instruction: the interrupted one, or a call. Any
 * other is an annotation, with its kind in bits 56 to 59; readers skip kinds that they don't know.
 */
#define PP_FRAME_KIND_SHIFT 56

/* A sample stands for the `weight_ns` that end at `time_ns`. */
struct pp_stream_sample {
	uint64_t time_ns;
	uint64_t weight_ns;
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
