#include "preload/sampler/record/module_path.h"

#include <string.h>

#include "preload/sampler/proc/mappings.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"

/* A search for the file that is mapped from `avma` on. */
struct path_search {
	uint64_t avma;
	char path[PATH_MAX];
	bool is_found;
};

static bool take_path(const struct pp_mapped *mapped, void *context)
{
	struct path_search *search = context;

	search->is_found = mapped->start_avma == search->avma && mapped->path &&
			   pp_format(search->path, sizeof(search->path), "%s", mapped->path);
	return mapped->start_avma < search->avma;
}

static bool is_absolute(struct pp_bytes name)
{
	return name.size > 0 && *(const char *)name.data == '/';
}

/* Whether `path` ends with the last part of `name`. */
static bool has_base_name(const char *path, struct pp_bytes name)
{
	const char *base = (const char *)name.data + name.size;
	size_t length = strlen(path), base_size = 0;

	for (; base_size < name.size && base[-1] != '/'; base--)
		base_size++;
	return length > base_size && memcmp(path + length - base_size, base, base_size) == 0;
}

void pp_module_path_resolve(struct pp_record *record)
{
	static struct path_search search;
	struct pp_bytes name = record->module.path;

	if (record->module.start_avma == pp_process.vdso_avma || is_absolute(name))
		return;
	search.avma = record->module.start_avma;
	search.is_found = false;
	pp_mappings_visit(take_path, &search);

	/*
	 * After an unload another object may lie there. The best guess is then the starting folder.
	 */
	if (name.size > 0 &&
	    (pp_modules_is_unloading() || pp_modules_unloaded_ns() > record->time_ns))
		search.is_found &= has_base_name(search.path, name);
	if (name.size == 0)
		name = pp_text_bytes(pp_process.program_path);
	if (!search.is_found)
		pp_format(search.path, sizeof(search.path), "%s/%.*s",
			  is_absolute(name) ? "" : pp_process.folder, (int)name.size,
			  (const char *)name.data);
	record->module.path = pp_text_bytes(search.path);
}
