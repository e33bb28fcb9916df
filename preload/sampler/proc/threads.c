#include "preload/sampler/proc/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/blocking/files.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/sampler_stack.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

enum { NOT_YET_OPENED = -1, UNAVAILABLE = -2 };

/*
 * The first thread's "stat", which stays readable in a sandbox. No folder is kept open, since that
 * would be a way out of a chroot.
 */
static long first_stat_fd = UNAVAILABLE;

/* In a new pid namespace /proc may still be the outer one's, where our ids mean other threads. */
static bool is_available(void)
{
	char self[16] = "", path[PP_PROC_PATH_SIZE];
	const char *digits = self;

	if (first_stat_fd != NOT_YET_OPENED)
		return first_stat_fd >= 0;
	pp_sys(readlinkat, AT_FDCWD, "/proc/self", self, sizeof(self) - 1);
	pp_format(path, sizeof(path), "/proc/self/task/%u/stat", pp_process.pid);
	first_stat_fd = pp_take_number(&digits, 10) != pp_process.pid
				? UNAVAILABLE
				: pp_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	if (first_stat_fd < 0)
		first_stat_fd = UNAVAILABLE;
	return first_stat_fd >= 0;
}

bool pp_proc_thread_path(uint32_t tid, const char *file, char path_ret[PP_PROC_PATH_SIZE])
{
	return pp_format(path_ret, PP_PROC_PATH_SIZE, "/proc/self/task/%u/%s", tid, file) &&
	       is_available();
}

void pp_proc_threads_list(void (*visit)(const char *tid, void *context), void *context)
{
	long fd = is_available() ? pp_sys(openat, AT_FDCWD, "/proc/self/task",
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
	long size = tid == pp_process.pid && is_available()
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

uint64_t pp_proc_thread_sleeps(uint32_t tid)
{
	static char text[16 << 10];

	pp_proc_thread_read(tid, "status", text, sizeof(text));
	const char *count = pp_find_after(text, "\nvoluntary_ctxt_switches:\t");

	return count ? pp_take_number(&count, 10) : 0;
}

bool pp_proc_threads_first_is_gone(int *status_ret)
{
	if (*stat_field(pp_process.pid, FIELD_STATE) != 'Z')
		return false;
	const char *status = stat_field(pp_process.pid, FIELD_EXIT_CODE);

	*status_ret = (int)pp_take_number(&status, 10);
	return true;
}

/* A host thread that stands in for the sampler must be left with no descriptor. */
static void forget_descriptor(void)
{
	first_stat_fd = pp_on_sampler() ? NOT_YET_OPENED : UNAVAILABLE;
}

const struct pp_component pp_component_proc_threads = { .new_sampler = forget_descriptor };
