#include "unwind/memory/jit_ranges.h"

/* The .eh_frame of a jitdump unwinding record. Empty if it has none, or is damaged. */
static struct pp_bytes eh_frame_of(struct pp_bytes unwinding)
{
	struct pp_cursor record = pp_cursor_over(unwinding.data, unwinding.size);
	uint64_t unwinding_size = pp_cursor_u64(&record);
	uint64_t eh_frame_hdr_size = pp_cursor_u64(&record);

	pp_cursor_u64(&record); /* mapped_size */
	return pp_cursor_take(&record, unwinding_size - eh_frame_hdr_size);
}

bool pp_jit_ranges_add(struct pp_jit_ranges *ranges, uint64_t avma, uint64_t size,
		       struct pp_bytes unwinding, pp_allocate_fn *allocate)
{
	struct pp_bytes table = eh_frame_of(unwinding);
	/* Without room for the table, the range is still worth having. */
	void *copy = table.size ? pp_range_map_reserve(&ranges->map, table.size, allocate) : NULL;

	if (copy)
		__builtin_memcpy(copy, table.data, table.size);
	return pp_range_map_insert(&ranges->map, avma, avma + size, copy, allocate);
}

bool pp_jit_ranges_move(struct pp_jit_ranges *ranges, uint64_t avma, uint64_t new_avma,
			pp_allocate_fn *allocate)
{
	return pp_range_map_move(&ranges->map, avma, new_avma, 0, allocate);
}

void pp_jit_ranges_remove(struct pp_jit_ranges *ranges, uint64_t avma)
{
	pp_range_map_remove(&ranges->map, avma);
}

bool pp_jit_ranges_find(const struct pp_jit_ranges *ranges, uint64_t avma, struct pp_jit_range *ret)
{
	struct pp_range range;

	if (!pp_range_map_find(&ranges->map, avma, &range))
		return false;
	uint64_t padded_size = (range.end_avma - range.start_avma + 7) & ~UINT64_C(7);

	*ret = (struct pp_jit_range){
		.start_avma = range.start_avma,
		.end_avma = range.end_avma,
		.eh_frame = { range.data, range.start_avma + padded_size, range.size },
	};
	return true;
}

void pp_jit_ranges_after_fork(struct pp_jit_ranges *ranges)
{
	pp_range_map_after_fork(&ranges->map);
}
