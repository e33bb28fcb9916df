#include "cli/attach/process_facts.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

/* As proc(5) numbers them. */
enum { STATE = 3, PARENT, FLAGS = 9, THREADS = 20, START = 22, EXIT_SIGNAL = 38 };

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
		.threads = (uint32_t)fields[THREADS],
		.start_ticks = fields[START],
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
