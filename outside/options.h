/* What the owner of the outside sampler asks of it. */
#ifndef PP_OUTSIDE_OPTIONS_H
#define PP_OUTSIDE_OPTIONS_H

#include <sys/types.h>

#include "format/settings/settings.h"

struct pp_outside_options {
	const char *run; /* the folder that gets the files; it must outlast the sampler */
	struct pp_settings settings;
	/*
	 * Asked when a sampled process has called exec, and when a perf event tells of its child,
	 * which may be gone by then. On true, `pid` is sampled as if added; on false, no longer.
	 * NULL always says false.
	 */
	bool (*is_wanted)(pid_t pid, pid_t parent_pid, void *context);
	void *context;
};

#endif
