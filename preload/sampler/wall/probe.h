/* What can be learnt of a thread without waking it. Context: the sampler; the thread is watched. */
#ifndef PP_PRELOAD_SAMPLER_WALL_BLOCKED_STACK_H
#define PP_PRELOAD_SAMPLER_WALL_BLOCKED_STACK_H

#include "preload/signal_safe/state/thread.h"

/* On a new sampler. */
void pp_outside_attach(void);

/* Copy memory that the host may unmap at any moment. Returns how many bytes there were. */
size_t pp_proc_memory_read(uint64_t avma, void *bytes_ret, size_t size);

/* Open the thread's files now, since a change of user may forbid that later. */
void pp_outside_open(struct pp_thread *thread);
void pp_outside_close(struct pp_thread *thread);

/* How long it has waited for a CPU in all, leaving out a wait that still goes on. */
bool pp_outside_delay(struct pp_thread *thread, uint64_t *delay_ns_ret);

/*
 * PP_BLOCKED, with the sample's stack and system call filled in; PP_RUNNING, which may mean
 * runnable; or PP_ACTIVITY_UNKNOWN. The stack is true only if the thread has not run meanwhile.
 */
enum pp_activity pp_blocked_stack_read(struct pp_thread *thread,
				       struct pp_stream_sample *sample_ret);

#endif
