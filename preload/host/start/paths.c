#include "preload/host/start/paths.h"

#include <string.h>

#include "format/text.h"
#include "preload/host/libc/arena.h"
#include "preload/host/libc/env.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/state/process.h"

const char *pp_path_absolute(const char *path)
{
	const char *folder = path[0] == '/' ? "" : pp_process.folder;
	size_t length = strlen(path), size = strlen(folder) + length + 2;
	char *copy = path[0] == '/' || folder[0] ? pp_arena_allocate(size) : NULL;

	while (length > 1 && path[length - 1] == '/')
		length--;
	if (copy)
		pp_format(copy, size, "%s%s%.*s", folder, folder[0] && folder[1] ? "/" : "",
			  (int)length, path);
	return copy;
}

bool pp_path_pin(const char *variable, const char **path)
{
	const char *given = *path;

	if (!given)
		return true;
	*path = pp_path_absolute(given);
	return *path && (given[0] == '/' || pp_env_set(variable, *path));
}

/* The list is split at spaces and colons, and our entry is the tail of the name that was loaded. */
static void pin_entry(const char *loaded_as)
{
	const char *list = pp_env_get("LD_PRELOAD"), *path = pp_process.library_path;
	size_t loaded_length = strlen(loaded_as);

	if (!list || !path || pp_find_after(path, " ") || pp_find_after(path, ":"))
		return;
	for (const char *start = list, *end = list; *start; start = end += *end != 0) {
		while (*end && *end != ' ' && *end != ':')
			end++;
		size_t length = end - start;
		char pinned[2 * PATH_MAX];

		if (length == 0 || length > loaded_length || *start == '/' ||
		    memcmp(start, loaded_as + loaded_length - length, length) != 0)
			continue;
		if (pp_format(pinned, sizeof(pinned), "%.*s%s%s", (int)(start - list), list, path,
			      end))
			pp_env_set("LD_PRELOAD", pinned);
		return;
	}
}

void pp_path_pin_library(void)
{
	struct pp_loaded_object self;

	if (!pp_loader_find((uintptr_t)&pp_process, &self))
		return;
	pp_process.library_path = pp_path_absolute(self.name);
	pin_entry(self.name);
}
