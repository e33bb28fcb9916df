/*
 * A component is a part of the library that has state to set up, to reset in a forked child or to
 * wind down. Each is a `const struct pp_component pp_component_NAME`, and the one table of them is
 * host/start/components.def. Apart from plain callbacks, these hooks are the only way from a lower
 * layer to a higher one.
 *
 * Any hook may be NULL. A file has only hooks of its own folder's context.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_COMPONENT_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_COMPONENT_H

#include "format/common.h"
#include "format/stream/records.h"

struct pp_sink;

/* Why the sampler thread is about to go, and its descriptors with it. */
enum pp_detach_reason {
	PP_DETACH_EXIT, /* the process ends */
	PP_DETACH_STOP, /* the recording ends, and the program goes on */
	PP_DETACH_EXEC, /* if the exec fails, `attach` follows, with the descriptors still open */
	PP_DETACH_SUSPEND, /* for unshare or setns; `attach` follows, on a new sampler */
};

/* Whether the recording ends here, so that no `attach` can follow. */
static inline bool pp_detach_is_final(enum pp_detach_reason reason)
{
	return reason == PP_DETACH_EXIT || reason == PP_DETACH_STOP;
}

struct pp_component {
	/* Anywhere, in the handler too: a walk has met this ELF object for the first time. */
	void (*module_found)(uint64_t start_avma, uint64_t end_avma);

	/* On one of the program's threads: */

	/* In the constructor, before the sampler starts. May use libc and set variables. */
	void (*start)(void);
	/* Still in the constructor, once `attach` has run. Not called if there is no recording. */
	void (*started)(void);
	/*
	 * First thing in a forked child, with signals blocked. The parent's other threads may have
	 * been anywhere, and a child made by clone may have one page of stack.
	 */
	void (*after_fork)(void);
	/* Call `after_fork` even once the recording has ended. It must then make no system call. */
	bool outlasts_recording;
	/* dlsym has found `name` through a library's handle. Returns what its caller is to get. */
	void *(*symbol_found)(const char *name, void *address);
	/* What may be Go's runtime is setting its handler, which is at `avma`, for SIGURG. */
	void (*go_found)(uint64_t avma);

	/*
	 * On the sampler, or on the thread that could not make one (pp_job_give_up). The program
	 * waits for the first five.
	 */

	/* First thing on a forked child's sampler. The parent's may have been anywhere. */
	void (*sampler_after_fork)(void);
	/* Next, on any new sampler: it has no descriptors, so forget those of the one before. */
	void (*new_sampler)(void);
	/*
	 * Then open what is needed. Also after a failed exec, when the descriptors are still open.
	 */
	void (*attach)(void);
	/* After an exit or a stop the sinks are closed by now; otherwise they are flushed. */
	void (*detach)(enum pp_detach_reason reason);
	/* The sampler is about to follow the host to another real and effective user. */
	void (*user_changing)(uint32_t uid);
	/* At each round. Returns when it next needs one, or PP_NEVER. */
	uint64_t (*poll)(uint64_t now_ns);

	/* Each record that goes to all sinks, even while there is none; and the heap's changes. */
	void (*observe)(const struct pp_record *record);
	/* The record queue has been emptied, as it is before a sink pauses, resumes or closes. */
	void (*queue_drained)(void);
	/* A sink has begun, or is about to end: the time to add what it needs to be read alone. */
	void (*sink_opened)(struct pp_sink *sink);
	void (*sink_closing)(struct pp_sink *sink);
	/* These frames of a sample are about to be written to the sink. */
	void (*sink_frames)(struct pp_sink *sink, const uint64_t *frames, uint32_t count);
};

/* Ends with NULL. It is empty until the constructor sets it. */
extern const struct pp_component *const *pp_components;

#define PP_FOR_EACH_COMPONENT(each)                                                                \
	for (const struct pp_component *const *(each) = pp_components; *(each); (each)++)

/* Call a hook of every component that has it, in the table's order. */
#define PP_COMPONENTS_CALL(hook, ...)                                                              \
	do {                                                                                       \
		PP_FOR_EACH_COMPONENT(each) {                                                      \
			if ((*each)->hook)                                                         \
				(*each)->hook(__VA_ARGS__);                                        \
		}                                                                                  \
	} while (0)

#endif
