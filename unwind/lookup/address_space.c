#include "unwind/lookup/address_space.h"

#include <elf.h>

#include "unwind/elf/file_tables.h"
#include "unwind/elf/object_image.h"

PP_RARE enum pp_fde_search pp_space_object_fde(struct pp_address_space *space,
					       const struct pp_indexed_object *found, uint64_t avma,
					       struct pp_fde *fde_ret)
{
	struct pp_eh_hints *hints = &space->caches->hints;
	enum pp_fde_search search = pp_eh_index_find(&found->index, hints, avma, fde_ret);

	if (search != PP_FDE_NONE)
		return search;
	struct pp_file_tables tables = pp_file_tables_split(found->object.file_tables);
	const struct pp_eh_index index = {
		.table = tables.rows.data,
		.count = tables.head.row_count,
		.hdr_avma = tables.head.frames_avma,
		.eh_frame_avma = tables.head.frames_avma,
		.frames = { tables.frames.data, tables.head.frames_avma, tables.frames.size },
	};

	return pp_eh_index_find(&index, hints, avma, fde_ret);
}

PP_RARE bool pp_space_find_fde(struct pp_address_space *space, uint64_t avma,
			       struct pp_fde *fde_ret)
{
	struct pp_indexed_object found;
	struct pp_jit_range jit;

	if (pp_space_find_object(space, avma, &found))
		return pp_space_object_fde(space, &found, avma, fde_ret) == PP_FDE_FOUND;
	return pp_jit_ranges_find(space->jit, avma, &jit) &&
	       pp_eh_frame_scan(&jit.eh_frame, jit.start_avma, avma, fde_ret) == PP_FDE_FOUND;
}

PP_RARE bool pp_space_find_function(struct pp_address_space *space, uint64_t avma,
				    struct pp_function_bounds *function_ret)
{
	struct pp_indexed_object found;
	struct pp_jit_range jit;
	struct pp_fde fde;

	if (pp_jit_ranges_find(space->jit, avma, &jit))
		*function_ret = (struct pp_function_bounds){ jit.start_avma, jit.end_avma };
	else if (pp_space_find_object(space, avma, &found) &&
		 pp_space_object_fde(space, &found, avma, &fde) == PP_FDE_FOUND)
		*function_ret = (struct pp_function_bounds){ fde.start_avma, fde.end_avma };
	else
		return false;
	return true;
}

PP_RARE bool pp_space_open_code(struct pp_address_space *space, uint64_t avma,
				struct pp_code_reader *code_ret)
{
	struct pp_indexed_object found;

	*code_ret = (struct pp_code_reader){ .memory = &space->memory };
	if (!pp_view_cursor(&space->memory.target->stack, avma).failed)
		return false;
	/* What is in no object may be a JIT's, whether it is registered or not. */
	if (!pp_space_find_object(space, avma, &found))
		return true;
	code_ret->is_in_object = true;
	code_ret->segment = pp_object_segment(&space->memory, &found.object, avma, PF_X);
	return code_ret->segment.size > 0;
}
