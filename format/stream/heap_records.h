/*
 * The records of a sampled heap. They follow the rules of records.h, and heap_events.h has the
 * contents of their blobs.
 */
#ifndef PP_FORMAT_STREAM_HEAP_RECORDS_H
#define PP_FORMAT_STREAM_HEAP_RECORDS_H

#include "format/cursor.h"

/* What keeps the allocations of an image from being seen. */
enum pp_heap_obstacle {
	PP_HEAP_SEEN,
	PP_HEAP_IN_EXECUTABLE,	 /* the program has a malloc of its own */
	PP_HEAP_PRELOADED_AHEAD, /* so has a library that comes before libpreprof-heap.so */
	PP_HEAP_NO_LIBRARY,	 /* the heap was asked for, but libpreprof-heap.so is not loaded */
};

/*
 * It comes before a file's other heap records, and again after each gap in them. At its time the
 * live blocks are just those of the PP_HEAP_HELD events that follow it.
 */
struct pp_heap_record {
	uint64_t interval_bytes;   /* the mean between samples; the same for the whole image */
	uint64_t obstacle;	   /* enum pp_heap_obstacle; with any, the image has no events */
	struct pp_bytes allocator; /* the path of the object that has the program's malloc */
};

/* It comes before the file's first event that has its id, which holds for the whole image. */
struct pp_heap_stack_record {
	uint64_t id;		/* not 0 */
	uint64_t base, shared;	/* so many outermost frames are those of that earlier stack */
	uint64_t stop;		/* enum pp_stop */
	uint64_t flags;		/* PP_SAMPLE_BY_FRAME_POINTER */
	struct pp_bytes frames; /* the others, for pp_heap_take_frames */
};

/* Its time is that of its last event, or for held blocks that of their HEAP record. */
struct pp_heap_events_record {
	struct pp_bytes events; /* for pp_heap_take_event */
};

/* As the kernel counts them for the whole process, so with preprof's own. */
struct pp_resident_record {
	uint64_t bytes;
	uint64_t anonymous_bytes; /* the part that is neither a file's nor shared */
};

#endif
