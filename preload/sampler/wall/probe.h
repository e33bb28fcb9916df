/* What /proc tells of a thread without waking it. Context: the sampler; the thread is tracked. */
#ifndef PP_PRELOAD_SAMPLER_WALL_PROBE_H
#define PP_PRELOAD_SAMPLER_WALL_PROBE_H

#include "preload/signal_safe/state/thread.h"

struct pp_probe {
	int syscall_fd, schedstat_fd; /* -1 if the file is opened for each read */
	bool has_walked;
};

/* Open the thread's files now, since a change of user may forbid that later. */
struct pp_probe pp_probe_open(const struct pp_thread *thread);
void pp_probe_close(const struct pp_probe *probe);

/* Its run delay: how long it has waited for a CPU in all. False if that is unknown. */
bool pp_probe_delay(const struct pp_probe *probe, const struct pp_thread *thread,
		    uint64_t *delay_ns_ret);

/*
 * PP_BLOCKED, with the sample's stack and system call filled in; PP_RUNNING, which may mean
 * runnable; or PP_ACTIVITY_UNKNOWN. The stack is true only if the thread has not run meanwhile.
 */
enum pp_activity pp_probe_activity(struct pp_probe *probe, struct pp_thread *thread,
				   struct pp_stream_sample *sample_ret);

#endif
