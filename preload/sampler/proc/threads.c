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

static long tasks_fd = UNAVAILABLE;

/* In a new pid namespace /proc may still be the outer one's, where our ids mean other threads. */
static int folder(void)
{
	char self[16] = "";
	const char *digits = self;

	if (tasks_fd != NOT_YET_OPENED)
		return tasks_fd;
	pp_sys(readlinkat, AT_FDCWD, "/proc/self", self, sizeof(self) - 1);
	tasks_fd = pp_take_number(&digits, 10) != pp_process.pid
			   ? UNAVAILABLE
			   : pp_sys(openat, AT_FDCWD, "/proc/self/task",
				    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (tasks_fd < 0)
		tasks_fd = UNAVAILABLE;
	return tasks_fd;
}

/* The folder has two links, and one more for each thread. */
uint32_t pp_proc_threads_count(void)
{
	struct stat status;

	return pp_sys(fstat, folder(), &status) == 0 ? status.st_nlink - 2 : 0;
}

void pp_proc_threads_list(void (*visit)(const char *tid, void *context), void *context)
{
	pp_list_folder(folder(), visit, context);
}

long pp_proc_thread_open(uint32_t tid, const char *file)
{
	char path[40];

	pp_format(path, sizeof(path), "%u/%s", tid, file);
	return pp_sys(openat, folder(), path, O_RDONLY | O_CLOEXEC);
}

long pp_proc_thread_read(uint32_t tid, const char *file, char *text_ret, size_t size)
{
	char path[40];

	pp_format(path, sizeof(path), "%u/%s", tid, file);
	return pp_read_file(folder(), path, text_ret, size);
}

/* The fields of /proc/PID/stat that are read here. */
enum { FIELD_STATE = 3, FIELD_BLOCKED = 32, FIELD_EXIT_CODE = 52 };

/* Counted from 1, as in proc(5). The name, which is field 2, may hold anything. */
static const char *stat_field(uint32_t tid, unsigned number)
{
	static char text[1200];
	long size = pp_proc_thread_read(tid, "stat", text, sizeof(text));
	const char *at = text + PP_MAX(size, 0);

	while (at > text && *at != ')')
		at--;
	for (unsigned field = 2; *at && field < number; at++)
		field += *at == ' ';
	return at;
}

bool pp_proc_thread_blocks_signal(uint32_t tid, int number)
{
	const char *blocked = stat_field(tid, FIELD_BLOCKED);

	return pp_take_number(&blocked, 10) >> (number - 1) & 1;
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
	tasks_fd = pp_on_sampler() ? NOT_YET_OPENED : UNAVAILABLE;
}

const struct pp_component pp_component_proc_threads = { .new_sampler = forget_descriptor };
