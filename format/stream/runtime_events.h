/*
 * Records of what a runtime says of its collections and compilations.
 *
 * A record is written when its subject ends, and its time is that end. A time or a thread id of 0
 * is unknown, and so is an empty text. Numbers for which 0 is a real value are marked "optional":
 * they are stored through pp_known(), so that whatever a record leaves out reads as unknown.
 */
#ifndef PP_FORMAT_STREAM_RUNTIME_EVENTS_H
#define PP_FORMAT_STREAM_RUNTIME_EVENTS_H

#include "format/stream/stream.h"

#define PP_UNKNOWN INT64_C(-1)

/* An optional number as it is stored. `value` may be PP_UNKNOWN. */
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
struct pp_nettrace_record {
	uint64_t block_kind;  /* enum pp_nettrace_block_kind */
	uint64_t event_kinds; /* what the session asked for: enum pp_event_kind */
	uint64_t is_copy;
	struct pp_bytes body;
};

/*
 * From the request to stop until all threads run again. It is charged to the collections that it
 * overlaps. A blocking collection that no pause overlaps is taken to be its own pause.
 */
struct pp_pause_record {
	uint64_t runtime; /* enum pp_runtime_id */
	uint64_t start_ns;
	uint64_t tid;	     /* the thread that stopped the others */
	uint64_t stopped_ns; /* when the last of them had stopped */
	uint64_t cycle;	     /* optional: the number of its collection, which then has no record */
};

enum pp_collection_type {
	PP_COLLECTION_BLOCKING,
	PP_COLLECTION_BACKGROUND, /* the program runs for most of it */
	PP_COLLECTION_FOREGROUND, /* a blocking one inside a background one */
};

/* Collections are numbered by the reader, from 1, unless they have a number. */
struct pp_collection_record {
	uint64_t runtime, start_ns;
	uint64_t tid;		   /* the thread that did the work, or led it */
	uint64_t type;		   /* enum pp_collection_type */
	uint64_t number;	   /* optional */
	uint64_t generation;	   /* optional: the oldest one collected; 0 is the youngest */
	uint64_t heap_after_bytes; /* optional */
	uint64_t promoted_bytes;   /* optional */
	uint64_t allocated_bytes;  /* optional: since the collection before */
	struct pp_bytes reason;
};

enum { PP_GENERATIONS = 3 };

/* Written when collections have finished since the sample before, or one is under way. */
struct pp_collector_record {
	uint64_t runtime;
	uint64_t id;	   /* tells the collectors of one process apart; below 256 */
	uint64_t since_ns; /* when it was last looked at; 0 if that is not known */
	uint64_t finished[PP_GENERATIONS]; /* since then, by the oldest generation collected */
	uint64_t generation;		   /* optional: of the collection under way */
	uint64_t weight_ns;		   /* how much of that collection the sample stands for */
};

enum pp_compiled_in {
	PP_COMPILED_UNKNOWN,
	PP_COMPILED_FOREGROUND, /* a thread of the program waited for the code */
	PP_COMPILED_BACKGROUND,
	PP_COMPILED_MULTICORE, /* ahead of its first call, as .NET's multicore JIT does */
};

struct pp_compilation_record {
	uint64_t runtime, start_ns, tid;
	uint64_t compiled_in;  /* enum pp_compiled_in */
	uint64_t il_bytes;     /* optional: the size of the bytecode */
	uint64_t native_bytes; /* optional */
	struct pp_bytes name, module, tier;
};

/*
 * Some runtimes report only successes, so with no failed record the number of failures is unknown.
 */
struct pp_inlining_record {
	uint64_t has_failed;
	struct pp_bytes method; /* the one being compiled */
	struct pp_bytes caller, callee, reason;
};

struct pp_allocation_record {
	uint64_t bytes; /* all that the sample stands for, not the size of one object */
	struct pp_bytes type;
};

#endif
