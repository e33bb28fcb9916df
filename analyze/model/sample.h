/* A sample, as both the recording and the profile keep it. */
#ifndef PP_ANALYZE_MODEL_SAMPLE_H
#define PP_ANALYZE_MODEL_SAMPLE_H

#include <glib.h>

#include "format/stream/records.h"

/*
 * The clock, and what `thread` and `stack` index, are those of the image or profile that holds it.
 * An image's samples are of time, and a profile's of its kind. A sample of the heap has
 * PP_ACTIVITY_UNKNOWN, PP_MARK_NONE and PP_EXTERNAL, and no system call.
 */
struct pp_sample {
	uint64_t time_ns;
	uint64_t weight; /* in the unit of its kind */
	uint32_t thread;
	uint32_t stack;
	union {
		uint16_t syscall; /* with PP_SAMPLE_HAS_SYSCALL; by its image's machine */
		uint32_t site;	  /* of a sample of the heap, until its profile is finished */
		uint32_t merged;  /* with PP_SAMPLE_MERGED: how many samples it is the sum of */
	};
	uint16_t flags;	      /* PP_SAMPLE_* */
	uint8_t stop : 4;     /* enum pp_stop: the stack is cut unless this is PP_STOP_ROOT */
	uint8_t activity : 2; /* enum pp_activity */
	uint8_t mark : 2;     /* enum pp_mark: what the runtime said */
	uint8_t state;	      /* enum pp_state: what we conclude, in a profile */
};

/* When a sample began whose weight is an interval, as that of time is. */
static inline uint64_t pp_sample_start(const struct pp_sample *sample)
{
	return sample->time_ns - MIN(sample->weight, sample->time_ns);
}

/*
 * Flags that the async pass adds: the sample ran in a task, and either its stack was made logical
 * or its task's callers are unknown.
 */
enum { PP_SAMPLE_STITCHED = 0x4000, PP_SAMPLE_UNSTITCHED = 0x8000 };
_Static_assert(((PP_SAMPLE_STITCHED | PP_SAMPLE_UNSTITCHED) & PP_SAMPLE_FILE_FLAGS) == 0,
	       "a file cannot set the flags of the async pass");

enum { PP_SAMPLE_MERGED = 0x2000 };

/* How many of the recording's samples it stands for. */
static inline uint32_t pp_sample_count(const struct pp_sample *sample)
{
	return sample->flags & PP_SAMPLE_MERGED ? sample->merged : 1;
}

/* A flag that the reader adds to an open sample: the thread was seen to leave that wait. */
enum { PP_SAMPLE_WOKEN = 0x1000 };

/* A wait for a CPU at a place that is not known. That is no stack that was cut. */
static inline bool pp_sample_is_unplaced(const struct pp_sample *sample)
{
	return sample->activity == PP_RUNNABLE && sample->stop == PP_STOP_UNSEEN;
}

/* A trapped sample is a managed one too. An unplaced one has no state. */
enum pp_state { PP_EXTERNAL, PP_MANAGED, PP_TRAPPED, PP_STATES, PP_NO_STATE = PP_STATES };

static inline bool pp_sample_is_managed(const struct pp_sample *sample)
{
	return sample->state == PP_MANAGED || sample->state == PP_TRAPPED;
}

enum { PP_ACTIVITIES = PP_ACTIVITY_UNKNOWN + 1 };

/* Where a running thread's CPU time was spent. */
enum pp_cpu_mode {
	PP_IN_USER,
	PP_IN_KERNEL,
	PP_IN_EITHER,
	PP_CPU_MODES,
	PP_OFF_CPU = PP_CPU_MODES
};

/* It is PP_IN_EITHER where the sample cannot tell, as none of the timer's could in old files. */
static inline enum pp_cpu_mode pp_sample_cpu_mode(const struct pp_sample *sample)
{
	if (sample->activity != PP_RUNNING)
		return PP_OFF_CPU;
	if (sample->flags & PP_SAMPLE_IN_KERNEL)
		return PP_IN_KERNEL;
	// On the perf engine the event takes all the other samples, and it sees only user code.
	if ((sample->flags & PP_SAMPLE_IN_USER) ||
	    ((sample->flags & PP_SAMPLE_FROM_PERF) && sample->stop != PP_STOP_UNSEEN))
		return PP_IN_USER;
	return PP_IN_EITHER;
}

/* The words that --state and the exports use: "managed", "blocked" and so on. */
const char *pp_state_name(enum pp_state state);
const char *pp_activity_name(enum pp_activity activity);
const char *pp_cpu_mode_name(enum pp_cpu_mode mode);

/* Put an array of samples in time order, keeping the order of those with equal times. */
void pp_samples_sort(GArray *samples);

/*
 * Move intervals back in time until none overlaps a later one of its thread. A sample's time is
 * when it was written, and what it stands for may have come in pieces between other samples.
 * Afterwards no stretch of time holds more of a thread than its length. They must be in time order,
 * and stay so.
 */
void pp_samples_lay_out(GArray *samples, size_t thread_count);

#endif
