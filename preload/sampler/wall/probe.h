/* What /proc tells of a thread without waking it. Context: the sampler; the thread is tracked. */
#ifndef PP_PRELOAD_SAMPLER_WALL_PROBE_H
#define PP_PRELOAD_SAMPLER_WALL_PROBE_H

#include "format/wall/account.h"
#include "format/wall/blocked_call.h"
#include "preload/signal_safe/state/thread.h"

struct pp_probe {
	int syscall_fd, schedstat_fd; /* -1 if the file is opened for each read */
	bool has_walked;
};

/* Open the thread's files now, since a change of user may forbid that later. */
struct pp_probe pp_probe_open(const struct pp_thread *thread);
void pp_probe_close(const struct pp_probe *probe);

/* Fill in the reading's delay and slices, or leave them if they are unknown. */
void pp_probe_delay(const struct pp_probe *probe, const struct pp_thread *thread,
		    struct pp_wall_reading *reading);

/* PP_BLOCKED; PP_RUNNING, which may mean runnable; or PP_ACTIVITY_UNKNOWN. */
enum pp_activity pp_probe_state(const struct pp_probe *probe, const struct pp_thread *thread);

/*
 * The same, and for a blocked thread the sample and the call are filled in, as far as they can be
 * had. The stack is true only if the thread has not run meanwhile.
 */
enum pp_activity pp_probe_activity(struct pp_probe *probe, struct pp_thread *thread,
				   struct pp_stream_sample *sample_ret,
				   struct pp_blocked_call *call_ret);

#endif
