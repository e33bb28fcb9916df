#include "preload/sampler/binaries/unwind_tables.h"

#include <linux/limits.h>

#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/binaries/module_file.h"
#include "preload/sampler/proc/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/record_queue.h"
#include "unwind/elf/file_tables.h"
#include "unwind/file/table_loader.h"

enum { WINDOW_BYTES = 4 * PP_LEAST_PAGE_BYTES };

/* A program that keeps loading plugins must not keep the sampler from its other work. */
enum { MAX_OBJECTS_AT_ONCE = 8 };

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

static void note(const char *path, const char *trouble)
{
	static char text[PATH_MAX + 200];

	pp_format(text, sizeof(text), "the unwind tables in %s %s, so stacks through it may be cut",
		  path, trouble);
	pp_note(text, 0);
}

static bool load_tables(const struct pp_object_instance *object, const char *path, long fd)
{
	const struct pp_target of_file = { .view = view_file, .context = &fd };
	const struct pp_target of_process = { .view = pp_proc_memory_view };
	struct pp_memory bytes = { .target = &of_file }, process = { .target = &of_process };
	struct pp_object_file file;

	if (!pp_object_file_open(&bytes, &file))
		return false;
	struct pp_table_plan plan = pp_table_plan_make(&file);

	// The proof can take long, and most files have nothing to add.
	if ((plan.size == 0 && !plan.is_compressed) ||
	    !pp_object_file_is_loaded(&file, &process, object->bias))
		return false;
	if (plan.is_compressed)
		note(path, "are compressed");
	if (plan.size == 0)
		return false;
	struct pp_file_tables_head *block = pp_file_tables_reserve(plan.size);

	if (!block) {
		note(path, "are too large");
		return false;
	}
	// Room that was reserved can only be handed on, if need be with nothing in it.
	if (!pp_table_plan_load(&plan, &file, object->bias, block))
		*block = (struct pp_file_tables_head){ 0 };
	pp_file_tables_publish(object, block);
	pp_modules_forget_rules();
	return true;
}

bool pp_unwind_tables_load(void)
{
	struct pp_object_instance object;
	bool has_news = false;

	for (int i = 0; i < MAX_OBJECTS_AT_ONCE && pp_modules_take_tableless(&object); i++) {
		const char *path;
		long fd = pp_module_file_open_mapped(object.start_avma, &path);

		if (fd < 0)
			continue;
		has_news |= load_tables(&object, path, fd);
		pp_sys(close, fd);
	}
	return has_news;
}

static uint64_t load_at_round(uint64_t now_ns __attribute__((unused)))
{
	pp_unwind_tables_load();
	return PP_NEVER;
}

/* The program waits meanwhile, so none of its samples comes before its own tables. */
static void load_at_start(void)
{
	pp_unwind_tables_load();
}

const struct pp_component pp_component_unwind_tables = { .attach = load_at_start,
							 .poll = load_at_round };
