#include "tests/unit/support/made_file.h"

#include <glib.h>

#include "unwind/file/table_loader.h"
#include "unwind/lookup/address_space.h"

static struct pp_target target_over(struct pp_bytes bytes, uint64_t base_avma)
{
	return (struct pp_target){ .stack = { bytes.data, base_avma, bytes.size } };
}

struct pp_bytes pp_made_file_tables(struct pp_bytes file)
{
	const struct pp_target target = target_over(file, 0);
	struct pp_memory bytes = { .target = &target };
	struct pp_object_file object;

	if (!pp_object_file_open(&bytes, &object))
		return (struct pp_bytes){ 0 };

	struct pp_table_plan plan = pp_table_plan_make(&object);
	g_autofree void *block = g_malloc0(plan.size);

	if (!block || !pp_table_plan_load(&plan, &object, PP_MADE_FILE_BIAS, block))
		return (struct pp_bytes){ 0 };
	return (struct pp_bytes){ g_steal_pointer(&block), plan.size };
}

bool pp_made_file_fde(struct pp_bytes tables, uint64_t svma, struct pp_fde *fde_ret)
{
	static struct pp_unwind_caches caches;
	struct pp_address_space space = { .caches = &caches };
	const struct pp_indexed_object object = { .object.file_tables = tables };

	return pp_space_object_fde(&space, &object, PP_MADE_FILE_BIAS + svma, fde_ret) ==
	       PP_FDE_FOUND;
}

/* GNU ld gives the read-only segments of a library their offsets as addresses. */
bool pp_made_file_is_loaded(struct pp_bytes file, struct pp_bytes loaded)
{
	const struct pp_target of_file = target_over(file, 0);
	const struct pp_target of_process = target_over(loaded, PP_MADE_FILE_BIAS);
	struct pp_memory bytes = { .target = &of_file }, process = { .target = &of_process };
	struct pp_object_file object;

	return pp_object_file_open(&bytes, &object) &&
	       pp_object_file_is_loaded(&object, &process, PP_MADE_FILE_BIAS);
}
