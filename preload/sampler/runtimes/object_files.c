/*
 * When a walk meets code with no unwind table, the sampler looks for one in the object's file.
 * Memory is read through the kernel, so a dlclose meanwhile neither waits nor does harm.
 * Context: the sampler.
 */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>

#include "preload/blocking/sys.h"
#include "preload/sampler/proc/mappings.h"
#include "preload/sampler/proc/memory.h"
#include "preload/sampler/proc/threads.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/wake.h"
#include "unwind/elf/file_tables.h"
#include "unwind/file/table_loader.h"

enum { WINDOW_BYTES = 4 * PP_LEAST_PAGE_BYTES };

struct table_search {
	struct pp_object_instance object;
	char path[PATH_MAX];
	bool is_deleted;
};

static bool take_path(const struct pp_mapped *mapped, void *context)
{
	struct table_search *search = context;

	if (mapped->end_avma <= search->object.start_avma)
		return true;
	if (mapped->start_avma <= search->object.start_avma && mapped->path) {
		pp_format(search->path, sizeof(search->path), "%s", mapped->path);
		search->is_deleted = mapped->is_deleted;
	}
	return false;
}

/* The file is not mapped, since it may shrink. Its last word is padded with zeros. */
static bool view_file(void *context, uint64_t offset, struct pp_view *view_ret)
{
	static unsigned char window[WINDOW_BYTES];
	uint64_t start = offset & -(uint64_t)PP_LEAST_PAGE_BYTES;
	long got = pp_sys(pread64, *(const long *)context, window, sizeof(window), start);

	while (got > 0 && got % sizeof(uint64_t) != 0)
		window[got++] = 0;
	*view_ret = (struct pp_view){ window, start, got > 0 ? got : 0 };
	return offset - start + sizeof(uint64_t) <= view_ret->size;
}

static void note(const struct table_search *search, const char *trouble)
{
	static char text[PATH_MAX + 200];

	pp_format(text, sizeof(text), "the unwind tables in %s %s, so stacks through it may be cut",
		  search->path, trouble);
	pp_note(text, 0);
}

/* False if the file has nothing to add, or is not that of the object. */
static bool load_tables(const struct table_search *search, long fd)
{
	const struct pp_target of_file = { .view = view_file, .context = &fd };
	const struct pp_target of_process = { .view = pp_proc_memory_view };
	struct pp_memory bytes = { .target = &of_file }, process = { .target = &of_process };
	struct pp_object_file file;
	struct stat status;

	if (pp_sys(fstat, fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !pp_object_file_open(&bytes, &file))
		return false;
	struct pp_table_plan plan = pp_table_plan_make(&file);

	// The proof can take long, and most files have nothing to add.
	if ((plan.size == 0 && !plan.is_compressed) ||
	    !pp_object_file_is_loaded(&file, &process, search->object.bias))
		return false;
	if (plan.is_compressed)
		note(search, "are compressed");
	if (plan.size == 0)
		return true;
	struct pp_file_tables_head *block = pp_file_tables_reserve(plan.size);

	if (!block) {
		note(search, "are too large");
		return true;
	}
	// Room that was reserved can only be handed on, if need be with nothing in it.
	if (!pp_table_plan_load(&plan, &file, search->object.bias, block))
		*block = (struct pp_file_tables_head){ 0 };
	pp_file_tables_publish(&search->object, block);
	pp_modules_forget_rules();
	return true;
}

static bool try_file(const struct table_search *search, long fd)
{
	if (fd < 0)
		return false;
	bool is_used = load_tables(search, fd);

	pp_sys(close, fd);
	return is_used;
}

static uint64_t load_wanted_tables(uint64_t now_ns __attribute__((unused)))
{
	static struct table_search search;

	while (pp_modules_take_tableless(&search.object)) {
		search.path[0] = '\0';
		pp_mappings_visit(take_path, &search);
		// The program's own file can be opened even when it has been deleted or replaced.
		if (search.path[0] &&
		    !try_file(&search,
			      pp_sys(openat, AT_FDCWD, search.path,
				     O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)) &&
		    search.is_deleted)
			try_file(&search, pp_proc_thread_open(pp_sampler_tid, "exe"));
	}
	return PP_NEVER;
}

const struct pp_component pp_component_object_files = { .poll = load_wanted_tables };
