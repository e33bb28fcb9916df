/*
 * The lines of /proc/PID/task/TID/status that tell a thread's rights; see proc(5). Pure functions.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_PURE_TASK_STATUS_H
#define PP_PRELOAD_SIGNAL_SAFE_PURE_TASK_STATUS_H

#include <stdbool.h>

#include "format/common.h"

struct pp_ids {
	uint32_t real, effective, saved;
};

/* Sets of capabilities, with bit N for capability N. */
struct pp_capabilities {
	uint64_t effective, permitted, inheritable;
};

struct pp_task_status {
	struct pp_ids user, group;
	struct pp_capabilities capabilities;
	uint64_t bounding_set;
	const char *groups;	   /* in the text, for pp_task_status_groups */
	uint64_t credentials_hash; /* of all of the above */
	uint64_t queued_signals;   /* of the user, over all processes */
	uint32_t filters;	   /* of seccomp; strict mode shows as 1 */
	bool are_filters_counted;  /* before Linux 5.9 any number shows as 1 */
	bool has_no_new_privs, is_zombie;
};

/* False if `text` lacks a line that every kernel has, as when it was cut. */
bool pp_task_status_parse(const char *text, struct pp_task_status *status_ret);

/* Store up to `room` supplementary groups. Returns how many were stored. */
uint32_t pp_task_status_groups(const struct pp_task_status *status, uint32_t *groups_ret,
			       uint32_t room);

#endif
