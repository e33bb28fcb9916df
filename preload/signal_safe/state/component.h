/*
 * A part of the library beside sampling: a runtime, the control socket, the API. Each is a
 * `const struct pp_component pp_component_NAME` that services.def lists. Any hook may be NULL.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_COMPONENT_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_COMPONENT_H

#include "preload/sampler/record/sink.h"

/* Why the sampler is about to go, and its descriptors with it. */
enum pp_detach_reason {
	PP_DETACH_EXIT, /* the process ends */
	PP_DETACH_STOP, /* the recording ends, and the program goes on */
	PP_DETACH_EXEC, /* if the exec fails, `attach` follows, with the descriptors still open */
	PP_DETACH_SUSPEND, /* for unshare or setns; `attach` follows, on a new sampler */
};

struct pp_component {
	/* In the constructor, before the sampler starts. May use libc and set variables. */
	void (*start)(void);
	/* Still in the constructor, once `attach` has run. Not called if there is no recording. */
	void (*started)(void);

	/* The rest run on the sampler. The host waits for `after_fork`, `attach` and `detach`. */
	/* First thing in a forked child. The parent's sampler may have been anywhere. */
	void (*after_fork)(void);
	void (*attach)(void);
	/* At each pass. Returns when it next needs one, or PP_NEVER. */
	uint64_t (*poll)(uint64_t now_ns);
	/* After an exit or a stop the sinks are closed by now; otherwise they are flushed. */
	void (*detach)(enum pp_detach_reason reason);
	/* The sampler is about to follow the host to another effective user. */
	void (*user_changing)(uint32_t uid);

	/* Each record that goes to all sinks, even while there is none. */
	void (*observe)(const struct pp_record *record);
	/* A sink has begun, or is about to end: the time to add what it needs to stand alone. */
	void (*sink_opened)(struct pp_sink *sink);
	void (*sink_closing)(struct pp_sink *sink);
	/* These frames of a sample are about to be written to the sink. */
	void (*sink_frames)(struct pp_sink *sink, const uint64_t *frames, uint32_t count);
};

#define PP_COMPONENT(name) extern const struct pp_component pp_component_##name;
#include "preload/host/start/components.def"
#undef PP_COMPONENT

/* Ends with NULL. */
extern const struct pp_component *const pp_components[];

#define PP_COMPONENTS_CALL(hook, ...)                                                              \
	do {                                                                                       \
		for (const struct pp_component *const *each = pp_components; *each; each++) {      \
			if ((*each)->hook)                                                         \
				(*each)->hook(__VA_ARGS__);                                        \
		}                                                                                  \
	} while (0)

#endif
