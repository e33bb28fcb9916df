#include "preload/sampler/proc/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "format/text.h"
#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

/*
 * The first thread's "stat", once /proc is held. No folder is kept open, since that would be a way
 * out of a chroot.
 */
static long first_stat_fd = -1;
static bool has_looked = true, is_held;

/* In a new pid namespace /proc may still be the outer one's, where our ids mean other threads. */
static char first_tid[16];
static bool has_own_ids;

static void look_at_proc(void)
{
	const char *digits = first_tid;

	if (has_looked)
		return;
	has_looked = true;
	memset(first_tid, 0, sizeof(first_tid));
	if (pp_sys(readlinkat, AT_FDCWD, "/proc/self", first_tid, sizeof(first_tid) - 1) <= 0)
		return;
	has_own_ids = pp_take_number(&digits, 10) == pp_process.pid;
}

bool pp_proc_thread_path(uint32_t tid, const char *file, char path_ret[PP_PROC_PATH_SIZE])
{
	look_at_proc();
	if (tid == pp_process.pid)
		pp_format(path_ret, PP_PROC_PATH_SIZE, "/proc/self/task/%s/%s", first_tid, file);
	else if (tid == pp_sampler_tid)
		pp_format(path_ret, PP_PROC_PATH_SIZE, "/proc/thread-self/%s", file);
	else
		pp_format(path_ret, PP_PROC_PATH_SIZE, "/proc/self/task/%u/%s", tid, file);
	return first_tid[0] && (has_own_ids || tid == pp_process.pid || tid == pp_sampler_tid);
}

void pp_proc_threads_list(void (*visit)(const char *tid, void *context), void *context)
{
	look_at_proc();

	long fd = has_own_ids ? pp_sys(openat, AT_FDCWD, "/proc/self/task",
				       O_RDONLY | O_DIRECTORY | O_CLOEXEC)
			      : -ENOENT;

	if (fd < 0)
		return;
	pp_list_folder(fd, visit, context);
	pp_sys(close, fd);
}

long pp_proc_thread_open(uint32_t tid, const char *file)
{
	char path[PP_PROC_PATH_SIZE];

	return pp_proc_thread_path(tid, file, path)
		       ? pp_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)
		       : -ENOENT;
}

void pp_proc_hold(void)
{
	if (!is_held)
		first_stat_fd = pp_proc_thread_open(pp_process.pid, "stat");
	is_held = true;
}

bool pp_proc_is_held(void)
{
	return is_held;
}

long pp_proc_thread_read(uint32_t tid, const char *file, char *text_ret, size_t size)
{
	char path[PP_PROC_PATH_SIZE];

	text_ret[0] = 0;
	return pp_proc_thread_path(tid, file, path) ? pp_read_file(AT_FDCWD, path, text_ret, size)
						    : -ENOENT;
}

/* The fields of /proc/PID/stat that are read here. */
enum { FIELD_STATE = 3, FIELD_THREADS = 20, FIELD_BLOCKED = 32, FIELD_EXIT_CODE = 52 };

/*
 * Counted from 1, as in proc(5). The name, which is field 2, may hold anything. Empty if unknown.
 */
static const char *stat_field(uint32_t tid, unsigned number)
{
	static char text[1200];

	long size = tid == pp_process.pid && first_stat_fd >= 0
			    ? pp_sys(pread64, first_stat_fd, text, sizeof(text) - 1, 0)
			    : pp_proc_thread_read(tid, "stat", text, sizeof(text));
	char *at = text + PP_MAX(size, 0);

	for (*at = 0; at > text && *at != ')';)
		at--;
	for (unsigned field = 2; *at && field < number; at++)
		field += *at == ' ';
	return at;
}

uint32_t pp_proc_threads_count(void)
{
	const char *count = stat_field(pp_process.pid, FIELD_THREADS);

	return pp_take_number(&count, 10);
}

bool pp_proc_thread_blocks_signal(uint32_t tid, int number, bool otherwise)
{
	const char *blocked = stat_field(tid, FIELD_BLOCKED);

	return *blocked ? pp_take_number(&blocked, 10) >> (number - 1) & 1 : otherwise;
}

char pp_proc_thread_state(uint32_t tid)
{
	return *stat_field(tid, FIELD_STATE);
}

/* 0 if it is unknown. */
static uint64_t status_number(uint32_t tid, const char *label)
{
	static char text[16 << 10];

	pp_proc_thread_read(tid, "status", text, sizeof(text));
	const char *number = pp_find_after(text, label);

	return number ? pp_take_number(&number, 10) : 0;
}

uint64_t pp_proc_thread_sleeps(uint32_t tid)
{
	return status_number(tid, "\nvoluntary_ctxt_switches:\t");
}

bool pp_proc_thread_has_no_new_privs(uint32_t tid)
{
	return status_number(tid, "\nNoNewPrivs:\t") != 0;
}

bool pp_proc_threads_first_is_gone(int *status_ret)
{
	if (pp_proc_thread_state(pp_process.pid) != 'Z')
		return false;
	const char *status = stat_field(pp_process.pid, FIELD_EXIT_CODE);

	*status_ret = (int)pp_take_number(&status, 10);
	return true;
}

/* A host thread that stands in for the sampler must be left with no descriptor. */
static void forget_descriptor(void)
{
	first_stat_fd = -1;
	first_tid[0] = 0;
	has_own_ids = is_held = false;
	has_looked = !pp_on_sampler();
}

const struct pp_component pp_component_proc_threads = { .new_sampler = forget_descriptor };
