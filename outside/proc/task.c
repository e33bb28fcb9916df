#include "outside/proc/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/text.h"

/* The fields of "stat", as proc(5) numbers them. */
enum {
	STATE = 3,
	PARENT = 4,
	SESSION = 6,
	FLAGS = 9,
	MINOR_FAULTS = 10,
	MAJOR_FAULTS = 12,
	USER_TICKS = 14,
	SYSTEM_TICKS = 15,
	REAPED_USER_TICKS = 16,
	REAPED_SYSTEM_TICKS = 17,
	THREADS = 20,
	START_TICKS = 22,
	START_CODE = 26,
	END_CODE = 27,
	START_STACK = 28,
	EXIT_SIGNAL = 38,
	EXIT_CODE = 52,
};

enum { PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

/* The name may hold any byte, but no later field has a parenthesis. */
static bool split_stat(const char *line, struct pp_task_stat *stat, uint64_t *fields)
{
	const char *open = strchr(line, '('), *close = strrchr(line, ')');

	if (!open || !close || close < open || close[1] != ' ' || !close[2])
		return false;
	*stat = (struct pp_task_stat){ .state = close[2] };
	memcpy(stat->name, open + 1, MIN(close - open - 1, PP_TASK_NAME_SIZE - 1));

	const char *at = close + 3;
	unsigned field = STATE + 1;

	for (; *at == ' ' && field <= EXIT_CODE; field++) {
		at += 1 + (at[1] == '-');
		fields[field] = pp_take_number(&at, 10);
	}
	return field > START_STACK;
}

bool pp_task_stat_parse(const char *line, struct pp_task_stat *stat_ret)
{
	uint64_t fields[EXIT_CODE + 1] = { 0 };

	if (!split_stat(line, stat_ret, fields))
		return false;
	stat_ret->parent_pid = (pid_t)fields[PARENT];
	stat_ret->session = (pid_t)fields[SESSION];
	stat_ret->is_hidden = fields[START_CODE] == 1;
	stat_ret->reaped_ns = pp_ticks_ns(fields[REAPED_USER_TICKS] + fields[REAPED_SYSTEM_TICKS]);
	stat_ret->faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS];
	stat_ret->thread_count = fields[THREADS];
	stat_ret->is_fork = fields[FLAGS] & PF_FORKNOEXEC;
	stat_ret->is_kernel_thread = fields[FLAGS] & PF_KTHREAD;
	stat_ret->is_exiting = fields[FLAGS] & PF_EXITING;
	stat_ret->start_ticks = fields[START_TICKS];
	stat_ret->exit_signal = (int)fields[EXIT_SIGNAL];
	stat_ret->exit_status = (int)fields[EXIT_CODE];
	if (fields[START_CODE] > 1 && fields[END_CODE] > 1 && fields[START_STACK])
		stat_ret->layout = pp_hash_pair(pp_hash_pair(fields[START_CODE], fields[END_CODE]),
						fields[START_STACK]);
	stat_ret->stack_avma = stat_ret->layout ? fields[START_STACK] : 0;
	return true;
}

bool pp_proc_stat(int process_fd, struct pp_task_stat *stat_ret)
{
	g_autofree char *line = pp_proc_read(process_fd, "stat", NULL);

	return line && pp_task_stat_parse(line, stat_ret);
}

GArray *pp_proc_list_threads(int process_fd)
{
	GArray *tids = g_array_new(false, false, sizeof(pid_t));
	int fd = openat(process_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;

	if (!folder) {
		if (fd >= 0)
			close(fd);
		return tids;
	}
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t tid = (pid_t)g_ascii_strtoull(entry->d_name, NULL, 10);

		if (tid > 0)
			g_array_append_val(tids, tid);
	}
	closedir(folder);
	return tids;
}

uint64_t pp_proc_cpu_ns(pid_t pid)
{
	enum { CPUCLOCK_SCHED = 2 };

	/* As clock_getcpuclockid makes it, which also spends a system call on trying it. */
	return pp_read_clock_ns((clockid_t)(~(unsigned)pid << 3 | CPUCLOCK_SCHED));
}

struct pp_proc_task pp_task_of(int process_fd, pid_t tid)
{
	return (struct pp_proc_task){ .process_fd = process_fd,
				      .tid = tid,
				      .fds = { -1, -1, -1, -1 } };
}

void pp_task_close(struct pp_proc_task *task)
{
	for (int file = 0; file < PP_TASK_FILES; file++) {
		if (task->fds[file] >= 0)
			close(task->fds[file]);
		task->fds[file] = -1;
	}
}

/* Half of the descriptors are left for other uses. */
static bool may_keep(int fd)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

static bool read_line(struct pp_proc_task *task, enum pp_task_file file,
		      char line_ret[PP_TASK_LINE_SIZE])
{
	static const char *const names[] = { "stat", "schedstat", "syscall", "children" };
	int fd = task->fds[file];

	if (fd < 0) {
		char path[48];

		snprintf(path, sizeof(path), "task/%d/%s", task->tid, names[file]);
		if ((fd = openat(task->process_fd, path, O_RDONLY | O_CLOEXEC)) < 0)
			return false;
		task->fds[file] = may_keep(fd) ? fd : -1;
	}
	ssize_t size = pread(fd, line_ret, PP_TASK_LINE_SIZE - 1, 0);

	if (task->fds[file] < 0)
		close(fd);
	line_ret[MAX(size, 0)] = 0;
	return size > 0;
}

pid_t pp_task_own_tid(struct pp_proc_task *task)
{
	if (task->own_tid)
		return task->own_tid;
	g_autofree char *name = g_strdup_printf("task/%d/status", task->tid);
	g_autofree char *status = pp_proc_read(task->process_fd, name, NULL);

	task->own_tid = pp_proc_own_id(status, task->tid);
	return task->own_tid;
}

bool pp_task_stat(struct pp_proc_task *task, struct pp_task_stat *stat_ret)
{
	char line[PP_TASK_LINE_SIZE];

	return read_line(task, PP_TASK_STAT, line) && pp_task_stat_parse(line, stat_ret);
}

/* For a kernel that has no "schedstat", or keeps nothing in it. */
static bool read_coarse_clock(struct pp_proc_task *task, struct pp_task_clocks *clocks_ret)
{
	char line[PP_TASK_LINE_SIZE];
	uint64_t fields[EXIT_CODE + 1] = { 0 };
	struct pp_task_stat stat;

	if (!read_line(task, PP_TASK_STAT, line) || !split_stat(line, &stat, fields))
		return false;
	*clocks_ret = (struct pp_task_clocks){ .cpu_ns = pp_ticks_ns(fields[USER_TICKS] +
								     fields[SYSTEM_TICKS]) };
	return true;
}

bool pp_task_clocks(struct pp_proc_task *task, struct pp_task_clocks *clocks_ret)
{
	char line[PP_TASK_LINE_SIZE];
	const char *at = line;

	if (!read_line(task, PP_TASK_SCHEDSTAT, line) || pp_after(line, "0 0 0"))
		return read_coarse_clock(task, clocks_ret);
	clocks_ret->cpu_ns = pp_take_number(&at, 10);
	clocks_ret->delay_ns = pp_take_number(&at, 10);
	clocks_ret->slices = pp_take_number(&at, 10);
	return true;
}

bool pp_task_call(struct pp_proc_task *task, char line_ret[PP_TASK_LINE_SIZE])
{
	return read_line(task, PP_TASK_SYSCALL, line_ret);
}

/* Each id has a space after it, unless the line is cut there. */
pid_t pp_task_youngest_child(struct pp_proc_task *task)
{
	char line[PP_TASK_LINE_SIZE];
	const char *at = read_line(task, PP_TASK_CHILDREN, line) ? line : "";
	pid_t youngest = 0;

	for (pid_t id; (id = (pid_t)pp_take_number(&at, 10)) && *at == ' ';)
		youngest = id;
	return youngest;
}
