#include "outside/proc/files.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "format/text.h"

int pp_proc_open(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return open(pid == PP_PROC_SELF ? "/proc/self" : path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

char *pp_proc_read(int process_fd, const char *name, size_t *size_ret)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", process_fd, name);
	char *text = NULL;

	g_file_get_contents(path, &text, size_ret, NULL);
	return text;
}

char *pp_proc_read_link(int process_fd, const char *name)
{
	char path[PATH_MAX];
	ssize_t size = readlinkat(process_fd, name, path, sizeof(path));

	return size > 0 ? g_strndup(path, size) : NULL;
}

bool pp_proc_is_32_bit(int process_fd)
{
	int program = openat(process_fd, "exe", O_RDONLY | O_CLOEXEC);
	unsigned char start[EI_NIDENT];
	bool is_it = program >= 0 && read(program, start, sizeof(start)) == sizeof(start) &&
		     start[EI_CLASS] == ELFCLASS32;

	if (program >= 0)
		close(program);
	return is_it;
}

char *pp_proc_read_of(pid_t id, const char *name, size_t *size_ret)
{
	int process_fd = pp_proc_open(id);

	if (process_fd < 0)
		return NULL;
	char *text = pp_proc_read(process_fd, name, size_ret);

	close(process_fd);
	return text;
}

uint64_t pp_proc_auxv(pid_t id, uint64_t type)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *entries = (void *)pp_proc_read_of(id, "auxv", &size);

	for (size_t i = 0; entries && i < size / sizeof(*entries); i++) {
		if (entries[i].a_type == type)
			return entries[i].a_un.a_val;
	}
	return 0;
}

static const char *value_of(const char *text, const char *key)
{
	return pp_find_after(text ?: "", key) ?: "";
}

uint64_t pp_proc_field(const char *text, const char *key, unsigned base)
{
	return g_ascii_strtoull(value_of(text, key), NULL, base);
}

/* The line has an id for each namespace, the innermost last. */
pid_t pp_proc_own_id(const char *status, pid_t id)
{
	const char *ids = value_of(status, "\nNSpid:");

	for (pid_t inner; (inner = (pid_t)pp_take_number(&ids, 10));)
		id = inner;
	return id;
}

uid_t pp_proc_effective_uid(const char *status)
{
	const char *uids = value_of(status, "\nUid:");

	pp_take_number(&uids, 10); /* the real one */
	return pp_take_number(&uids, 10);
}

const char *pp_proc_variable(const char *entries, size_t size, const char *name)
{
	for (size_t at = 0; entries && at < size; at += strlen(entries + at) + 1) {
		const char *rest = pp_after(entries + at, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}
