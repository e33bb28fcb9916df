/* A thread's users, groups and capabilities. Context: any thread, no handler. */
#ifndef PP_PRELOAD_BLOCKING_CREDENTIALS_H
#define PP_PRELOAD_BLOCKING_CREDENTIALS_H

#include <limits.h>

#include "preload/signal_safe/pure/task_status.h"

struct pp_credentials {
	struct pp_ids user, group;
	struct pp_capabilities capabilities;
	uint32_t group_count;
	uint32_t groups[NGROUPS_MAX];
};

/* Those of the calling thread, or NULL. The caller passes them to pp_credentials_free. */
struct pp_credentials *pp_credentials_get(void);

/* The same from /proc. */
struct pp_credentials *pp_credentials_from_status(const struct pp_task_status *status);

void pp_credentials_free(struct pp_credentials *credentials);

/* capget, for a thread or 0 for the caller; and capset, for the caller. */
bool pp_capabilities_get(uint32_t tid, struct pp_capabilities *capabilities_ret);
bool pp_capabilities_set(struct pp_capabilities capabilities);

/*
 * Read an open "status" file of /proc; with pread if `was_read`. The result points into a buffer
 * that the next call reuses, so only the constructor and then the sampler may call this.
 */
bool pp_task_status_read(int fd, bool was_read, struct pp_task_status *status_ret);

#endif
