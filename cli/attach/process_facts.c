#include "cli/attach/process_facts.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "outside/proc/files.h"

static bool read_start(pid_t pid, const char *name, char *text, size_t room)
{
	char path[64];

	g_snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	int file = open(path, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return false;
	ssize_t size = read(file, text, room - 1);

	close(file);
	text[MAX(size, 0)] = '\0';
	return size > 0;
}

bool pp_process_facts_read(pid_t pid, struct pp_task_stat *facts_ret)
{
	char text[PP_TASK_LINE_SIZE];

	return read_start(pid, "stat", text, sizeof(text)) && pp_task_stat_parse(text, facts_ret);
}

pid_t pp_process_of_thread(pid_t tid)
{
	char text[512];

	return read_start(tid, "status", text, sizeof(text))
		       ? (pid_t)pp_proc_field(text, "\nTgid:", 10)
		       : 0;
}

char *pp_process_variable(pid_t pid, const char *name)
{
	size_t size = 0;
	g_autofree char *entries = pp_proc_read_of(pid, "environ", &size);

	return g_strdup(pp_proc_variable(entries, size, name));
}
