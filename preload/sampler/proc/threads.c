#include "preload/sampler/proc/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/host/start/run.h"
#include "preload/signal_safe/pure/text.h"

enum { NOT_YET_OPENED = -1, UNAVAILABLE = -2 };

static long tasks_fd;

void pp_proc_threads_attach(void)
{
	tasks_fd = NOT_YET_OPENED;
}

void pp_proc_threads_detach(void)
{
	tasks_fd = UNAVAILABLE;
}

/* In a new pid namespace /proc may still be the outer one's, where our ids mean other threads. */
static int folder(void)
{
	char self[16] = "";
	const char *digits = self;

	if (tasks_fd != NOT_YET_OPENED)
		return tasks_fd;
	pp_sys(SYS_readlinkat, AT_FDCWD, "/proc/self", self, sizeof(self) - 1);
	tasks_fd = pp_take_number(&digits, 10) != pp_process.pid
			   ? UNAVAILABLE
			   : pp_sys(SYS_openat, AT_FDCWD, "/proc/self/task",
				    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (tasks_fd < 0)
		tasks_fd = UNAVAILABLE;
	return tasks_fd;
}

uint32_t pp_proc_threads_count(void)
{
	struct stat status;

	return pp_sys(SYS_fstat, folder(), &status) == 0 ? status.st_nlink - 2 : 0;
}

void pp_proc_threads_list(void (*visit)(const char *tid, void *context), void *context)
{
	pp_list_folder(folder(), visit, context);
}

long pp_proc_thread_open(uint32_t tid, const char *file)
{
	char path[40];

	pp_format(path, sizeof(path), "%u/%s", tid, file);
	return pp_sys(SYS_openat, folder(), path, O_RDONLY | O_CLOEXEC);
}

long pp_proc_thread_read(uint32_t tid, const char *file, char *text_ret, size_t size)
{
	char path[40];

	pp_format(path, sizeof(path), "%u/%s", tid, file);
	return pp_read_file(folder(), path, text_ret, size);
}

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
	const char *blocked = stat_field(tid, 32);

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
	if (*stat_field(pp_process.pid, 3) != 'Z')
		return false;
	const char *status = stat_field(pp_process.pid, 52);

	*status_ret = (int)pp_take_number(&status, 10);
	return true;
}
