#include "outside/proc/files.h"

#include <elf.h>
#include <glib.h>

#include "format/text.h"

char *pp_proc_read_of(pid_t id, const char *name, size_t *size_ret)
{
	g_autofree char *path = id != PP_PROC_SELF ? g_strdup_printf("/proc/%d/%s", id, name)
						   : g_strconcat("/proc/self/", name, NULL);
	char *text = NULL;

	g_file_get_contents(path, &text, size_ret, NULL);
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
