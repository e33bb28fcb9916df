#include "unwind/lookup/address_space.h"

#include <elf.h>

#include "unwind/lookup/object_cache.h"
#include "unwind/memory/range_map.h"

PP_RARE bool pp_code_open(struct pp_memory *memory, uint64_t avma, struct pp_code_reader *code_ret)
{
	struct pp_indexed_object module;

	*code_ret = (struct pp_code_reader){ .memory = memory };
	if (!pp_view_cursor(&memory->target->stack, avma).failed)
		return false;
	if (!pp_object_cache_find(memory, avma, &module))
		return true;
	code_ret->is_in_object = true;
	code_ret->segment = pp_object_segment(memory, &module.object, avma, PF_X);
	return code_ret->segment.size > 0;
}

/* At least `size` bytes if so many are readable, in place or in `buffer`. */
static struct pp_cursor fetch(const struct pp_code_reader *code, uint64_t avma, void *buffer,
			      size_t size)
{
	if (code->is_in_object)
		return pp_view_cursor(&code->segment, avma);
	struct pp_cursor viewed = pp_view_cursor(&code->memory->view, avma);

	if (viewed.left >= size)
		return viewed;
	return pp_cursor_over(buffer, pp_memory_copy(code->memory, avma, buffer, size));
}

bool pp_code_decode(const struct pp_code_reader *code, uint64_t avma,
		    struct pp_instruction *instruction_ret)
{
	uint8_t buffer[PP_INSTRUCTION_MAX_BYTES];

	return pp_instruction_decode(fetch(code, avma, buffer, sizeof(buffer)), avma,
				     instruction_ret);
}

PP_RARE bool pp_code_call_before(const struct pp_code_reader *code, uint64_t avma,
				 struct pp_instruction *call_ret)
{
	uint8_t buffer[PP_CALL_MAX_BYTES];

	/* The call may be among the first bytes of a mapping. */
	for (size_t size = sizeof(buffer); size > 1; size--) {
		struct pp_cursor before = fetch(code, avma - size, buffer, size);

		if (before.left >= size)
			return pp_instruction_call_before(pp_cursor_take(&before, size), avma,
							  call_ret);
		if ((avma - size) / 4096 == (avma - 1) / 4096 && !code->is_in_object)
			break;
	}
	return false;
}

PP_RARE bool pp_code_matches(const struct pp_code_reader *code, uint64_t avma,
			     enum pp_code_pattern pattern)
{
	uint8_t buffer[PP_PATTERN_MAX_BYTES];

	return pp_instruction_is_pattern(fetch(code, avma, buffer, sizeof(buffer)), pattern);
}

PP_RARE bool pp_function_find(struct pp_memory *memory, uint64_t avma,
			      struct pp_function_bounds *function_ret)
{
	struct pp_jit_range jit;
	struct pp_indexed_object module;
	struct pp_fde fde;

	if (pp_jit_code_find(avma, &jit))
		*function_ret = (struct pp_function_bounds){ jit.start_avma, jit.end_avma };
	else if (pp_object_cache_find(memory, avma, &module) &&
		 pp_eh_index_find(&module.index, avma, &fde) == PP_FDE_FOUND)
		*function_ret = (struct pp_function_bounds){ fde.start_avma, fde.end_avma };
	else
		return false;
	return true;
}
