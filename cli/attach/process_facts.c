#include "cli/attach/process_facts.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/base/clock.h"

/* As proc(5) numbers them. */
enum {
	STATE = 3,
	PARENT,
	SESSION = 6,
	FLAGS = 9,
	THREADS = 20,
	START = 22,
	CODE = 26,
	STACK = 28,
	EXIT_SIGNAL = 38
};

/* From the kernel's sched.h. */
enum { PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

bool pp_process_facts_parse(const char *text, struct pp_process_facts *facts_ret)
{
	/* The name before it may hold any character. */
	const char *at = strrchr(text, ')');
	int64_t fields[EXIT_SIGNAL + 1];

	if (!at || at[1] != ' ' || !at[2])
		return false;
	char state = at[2];

	at += 3;
	for (int i = STATE + 1; i <= EXIT_SIGNAL; i++) {
		char *end;

		fields[i] = (int64_t)strtoull(at, &end, 10);
		if (end == at)
			return false;
		at = end;
	}
	*facts_ret = (struct pp_process_facts){
		.parent_pid = (pid_t)fields[PARENT],
		.session = (pid_t)fields[SESSION],
		.start_ticks = fields[START],
		/* An exec sets the start of the code last. Where we may not look, it reads as 1. */
		.stack_avma = fields[CODE] != 0 ? fields[STACK] : 0,
		.is_hidden = fields[CODE] == 1,
		.is_thread = fields[EXIT_SIGNAL] == -1,
		.is_kernel_thread = fields[FLAGS] & PF_KTHREAD,
		.has_ended = (state == 'Z' || state == 'X') && fields[THREADS] <= 1,
		.has_exec = !(fields[FLAGS] & PF_FORKNOEXEC),
	};
	return true;
}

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

bool pp_process_facts_read(pid_t pid, struct pp_process_facts *facts_ret)
{
	char text[2048];

	return read_start(pid, "stat", text, sizeof(text)) &&
	       pp_process_facts_parse(text, facts_ret);
}

pid_t pp_process_of_thread(pid_t tid)
{
	static const char key[] = "\nTgid:";
	char text[512];
	const char *line = read_start(tid, "status", text, sizeof(text)) ? strstr(text, key) : NULL;

	return line ? (pid_t)strtol(line + strlen(key), NULL, 10) : 0;
}

uint64_t pp_process_cpu_ns(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) == 0 ? pp_clock_read_ns(clock) : 0;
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
