#include "unwind/lookup/address_space.h"

#include <elf.h>

#include "unwind/elf/object_image.h"

PP_RARE bool pp_space_find_fde(struct pp_address_space *space, uint64_t avma,
			       struct pp_fde *fde_ret)
{
	struct pp_indexed_object found;
	struct pp_jit_range jit;

	if (pp_space_find_object(space, avma, &found))
		return pp_eh_index_find(&found.index, &space->caches->hints, avma, fde_ret) ==
		       PP_FDE_FOUND;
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
		 pp_eh_index_find(&found.index, &space->caches->hints, avma, &fde) == PP_FDE_FOUND)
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
