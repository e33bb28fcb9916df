#include "cli/attach/process_facts.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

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
	static const char key[] = "\nTgid:";
	char text[512];
	const char *line = read_start(tid, "status", text, sizeof(text)) ? strstr(text, key) : NULL;

	return line ? (pid_t)strtol(line + strlen(key), NULL, 10) : 0;
}

char *pp_process_variable(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid), *entries = NULL;
	size_t size = 0, length = strlen(name);

	g_file_get_contents(path, &entries, &size, NULL);
	for (size_t at = 0; at < size; at += strlen(entries + at) + 1)
		if (strncmp(entries + at, name, length) == 0 && entries[at + length] == '=')
			return g_strdup(entries + at + length + 1);
	return NULL;
}
