/* Reading another process's memory. Each read is a system call, so blocks are kept for a while. */
#ifndef PP_OUTSIDE_PROC_MEMORY_H
#define PP_OUTSIDE_PROC_MEMORY_H

#include <sys/types.h>

#include "unwind/memory/view.h"

/* Returns how many of the first bytes there were. `tid` is any of its threads that lives. */
size_t pp_remote_read(pid_t tid, uint64_t avma, void *bytes_ret, size_t size);

/* What has been read since it was last pointed at a process. */
struct pp_remote;

struct pp_remote *pp_remote_new(void);
void pp_remote_free(struct pp_remote *remote);

/* Forget all, and read this thread's process from now on. */
void pp_remote_begin(struct pp_remote *remote, pid_t tid);

/* What a thread's last sample read, which its next will mostly read too. It starts as zeros. */
enum { PP_HABIT_BLOCKS = 96 };

struct pp_remote_habit {
	size_t count;
	uint64_t avmas[PP_HABIT_BLOCKS];
};

/*
 * Right after that: a copy of up to `size` bytes of a stack, from its red zone on, which lasts
 * until the next one. The same system call fetches the blocks of `habit`, which then gets those
 * that are viewed until pp_remote_end.
 */
struct pp_view pp_remote_stack(struct pp_remote *remote, uint64_t sp, size_t size,
			       struct pp_remote_habit *habit);
void pp_remote_end(struct pp_remote *remote);

/* As the `view` of a struct pp_target. */
bool pp_remote_view(struct pp_remote *remote, uint64_t avma, struct pp_view *view_ret);

#endif
