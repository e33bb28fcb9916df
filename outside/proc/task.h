/* What /proc says of another process and its threads. Any of them may be gone at any call. */
#ifndef PP_OUTSIDE_PROC_TASK_H
#define PP_OUTSIDE_PROC_TASK_H

#include <glib.h>
#include <sys/types.h>

#include "outside/proc/clock.h"
#include "outside/proc/files.h"

enum { PP_TASK_NAME_SIZE = 16 };

/* The line of a "stat" file. */
struct pp_task_stat {
	char name[PP_TASK_NAME_SIZE];
	char state; /* as ps shows it, such as R or S */
	pid_t parent_pid, session;
	uint32_t thread_count;
	bool is_fork; /* it has not called exec since it was made */
	bool is_kernel_thread, is_exiting;
	/* Tells one program in a process from the next. 0 during an exec, or if it is not shown. */
	uint64_t layout;
	uint64_t stack_avma;  /* where its first stack began; 0 whenever `layout` is */
	bool is_hidden;	      /* we may not look into it */
	uint64_t reaped_ns;   /* the CPU time of the descendants that its process has waited for */
	uint64_t faults;      /* minor and major */
	uint64_t start_ticks; /* since boot; with the id it names the task for good */
	int exit_signal;      /* what its parent gets at its end; or 0 */
	int exit_status;      /* of a zombie, as from waitpid; 0 to those who may not trace it */
};

bool pp_task_stat_parse(const char *line, struct pp_task_stat *stat_ret);

static inline bool pp_task_has_ended(const struct pp_task_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

/* The scheduler's sums. While the thread is on a CPU they are up to a tick old. */
struct pp_task_clocks {
	uint64_t cpu_ns, delay_ns;
	uint64_t slices; /* how often it has got a CPU; 0 if this and the delay are unknown */
};

enum pp_task_file {
	PP_TASK_STAT,
	PP_TASK_SCHEDSTAT,
	PP_TASK_SYSCALL,
	PP_TASK_CHILDREN,
	PP_TASK_FILES
};

/* One thread, whose files stay open while descriptors are plentiful. */
struct pp_proc_task {
	int process_fd; /* borrowed */
	pid_t tid;
	int fds[PP_TASK_FILES];
	pid_t own_tid; /* 0 until it is needed */
};

bool pp_proc_stat(int process_fd, struct pp_task_stat *stat_ret);

/* The pid_t of each thread. */
GArray *pp_proc_list_threads(int process_fd);

/* The CPU time of all its threads, ended ones too; 0 if it is gone. */
uint64_t pp_proc_cpu_ns(pid_t pid);

struct pp_proc_task pp_task_of(int process_fd, pid_t tid);
void pp_task_close(struct pp_proc_task *task);

/* The id by which the thread knows itself, in its own pid namespace. */
pid_t pp_task_own_tid(struct pp_proc_task *task);

bool pp_task_stat(struct pp_proc_task *task, struct pp_task_stat *stat_ret);
bool pp_task_clocks(struct pp_proc_task *task, struct pp_task_clocks *clocks_ret);

/* The line of "syscall". False, with errno, for one who may not trace the thread. */
enum { PP_TASK_LINE_SIZE = 1024 };
bool pp_task_call(struct pp_proc_task *task, char line_ret[PP_TASK_LINE_SIZE]);

/* The latest of its children, or of the first hundred or so. 0 if the kernel lists none. */
pid_t pp_task_youngest_child(struct pp_proc_task *task);

#endif
