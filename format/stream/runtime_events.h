/*
 * Records 48 to 63 of a recording: what a runtime says of its collections and compilations.
 *
 * A record is written when its subject ends, and its time is that end. A time or a thread id of 0
 * is unknown, and so is an empty text. Numbers for which 0 is a real value are marked "optional":
 * they are stored through pp_known(), so that whatever a record leaves out reads as unknown.
 */
#ifndef PP_FORMAT_STREAM_RUNTIME_EVENTS_H
#define PP_FORMAT_STREAM_RUNTIME_EVENTS_H

#include "format/stream/stream.h"

enum {
	PP_RECORD_NETTRACE = PP_RECORD_FIRST_RUNTIME_EVENT, /* a block of .NET's event stream */
	PP_RECORD_PAUSE,       /* the runtime held all of its threads */
	PP_RECORD_COLLECTION,  /* a garbage collection */
	PP_RECORD_COMPILATION, /* a method was compiled */
	PP_RECORD_INLINING,    /* the compiler decided whether to inline a call */
	PP_RECORD_ALLOCATION,  /* a sampled allocation */
};

#define PP_UNKNOWN INT64_C(-1)

/* An optional number as it is stored. PP_UNKNOWN may be passed. */
static inline uint64_t pp_known(int64_t value)
{
	return value < 0 ? 0 : (uint64_t)value + 1;
}

/* The value of a stored optional number, or PP_UNKNOWN. */
static inline int64_t pp_optional(uint64_t stored)
{
	return stored == 0 || stored > INT64_MAX ? PP_UNKNOWN : (int64_t)(stored - 1);
}

/* The kinds of event that .NET can be asked for, as bits. */
enum pp_event_kind {
	PP_EVENTS_COLLECTIONS = 1,
	PP_EVENTS_ALLOCATIONS = 2,
	PP_EVENTS_JIT = 4,
	PP_EVENTS_INLINING = 8,
	PP_EVENTS_FINALIZERS = 16,
	PP_EVENTS_PINS = 32,
	PP_EVENTS_HEAPS = 64,
	PP_EVENTS_WAITS = 128,
	PP_EVENTS_TASKS = 256,
};

/*
 * The blob is the body of a block, without its framing. A session begins with a Trace block. A
 * file that joins a session late begins with copies of that and of the metadata so far.
 */
enum {
	PP_NETTRACE_BLOCK_KIND = 1, /* enum pp_nettrace_block_kind */
	PP_NETTRACE_EVENT_KINDS,    /* what the session asked for: enum pp_event_kind */
	PP_NETTRACE_IS_COPY,
};
enum { PP_NETTRACE_BODY };

/*
 * From the request to stop until all threads run again. It is charged to the collections that it
 * overlaps. A blocking collection that no pause overlaps is taken to be its own pause.
 */
enum {
	PP_PAUSE_RUNTIME = 1, /* enum pp_runtime_id */
	PP_PAUSE_START_NS,
	PP_PAUSE_TID,	     /* the thread that stopped the others */
	PP_PAUSE_STOPPED_NS, /* when the last of them had stopped */
};

enum pp_collection_type {
	PP_COLLECTION_BLOCKING,
	PP_COLLECTION_BACKGROUND, /* the program runs for most of it */
	PP_COLLECTION_FOREGROUND, /* a blocking one inside a background one */
};

/* Collections are numbered by the reader, from 1, unless they have a number. */
enum {
	PP_COLLECTION_RUNTIME = 1,
	PP_COLLECTION_START_NS,
	PP_COLLECTION_TID,		/* the thread that did the work, or led it */
	PP_COLLECTION_TYPE,		/* enum pp_collection_type */
	PP_COLLECTION_NUMBER,		/* optional */
	PP_COLLECTION_GENERATION,	/* optional: the oldest one collected; 0 is the youngest */
	PP_COLLECTION_HEAP_AFTER_BYTES, /* optional */
	PP_COLLECTION_PROMOTED_BYTES,	/* optional */
	PP_COLLECTION_ALLOCATED_BYTES,	/* optional: since the collection before */
};
enum { PP_COLLECTION_REASON };

enum pp_compiled_in {
	PP_COMPILED_UNKNOWN,
	PP_COMPILED_FOREGROUND, /* a thread of the program waited for the code */
	PP_COMPILED_BACKGROUND,
};

enum {
	PP_COMPILATION_RUNTIME = 1,
	PP_COMPILATION_START_NS,
	PP_COMPILATION_TID,
	PP_COMPILATION_IN,	     /* enum pp_compiled_in */
	PP_COMPILATION_IL_BYTES,     /* optional: the size of the bytecode */
	PP_COMPILATION_NATIVE_BYTES, /* optional */
};
enum { PP_COMPILATION_NAME, PP_COMPILATION_MODULE, PP_COMPILATION_TIER };

/* Without any record that says FAILED, the count of failures is unknown. */
enum { PP_INLINING_FAILED = 1 };
enum {
	PP_INLINING_METHOD /* being compiled */,
	PP_INLINING_CALLER,
	PP_INLINING_CALLEE,
	PP_INLINING_REASON
};

/* The bytes are all that the sample stands for, not the size of one object. */
enum { PP_ALLOCATION_BYTES = 1 };
enum { PP_ALLOCATION_TYPE };

#endif
