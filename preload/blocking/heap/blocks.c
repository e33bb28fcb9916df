/* A slot is counted up before its block is listed and down after, so a fork may come anywhere. */
#include "preload/blocking/heap/blocks.h"

#include "preload/blocking/heap/table_memory.h"
#include "preload/blocking/lock.h"
#include "unwind/memory/range_map.h"

enum { SLOTS_PER_BIT = 1 << (PP_BLOCK_SLOT_BITS - PP_BLOCK_FILTER_BITS) };

_Atomic uint64_t pp_block_filter[(1 << PP_BLOCK_FILTER_BITS) / 64];

/* One that has reached its greatest value stays there. */
static _Atomic uint8_t slots[1 << PP_BLOCK_SLOT_BITS];

static pp_lock_t lock;
static struct pp_range_map blocks; /* the first byte of each, with its id */

static void count(uint64_t avma, int change)
{
	uint32_t slot = pp_block_hash(avma, PP_BLOCK_SLOT_BITS), bit = slot / SLOTS_PER_BIT;
	bool is_used = false;

	if (slots[slot] < UINT8_MAX)
		slots[slot] += change;
	for (uint32_t i = 0; i < SLOTS_PER_BIT; i++)
		is_used |= slots[bit * SLOTS_PER_BIT + i] > 0;
	if (is_used)
		pp_block_filter[bit / 64] |= UINT64_C(1) << bit % 64;
	else
		pp_block_filter[bit / 64] &= ~(UINT64_C(1) << bit % 64);
}

bool pp_blocks_may_lie_in(uint64_t start_avma, uint64_t end_avma)
{
	unsigned removals = blocks.removals;
	struct pp_range range;

	return (pp_range_map_next(&blocks, start_avma, &range) && range.start_avma < end_avma) ||
	       blocks.removals != removals;
}

bool pp_blocks_may_have(uint64_t avma)
{
	return slots[pp_block_hash(avma, PP_BLOCK_SLOT_BITS)] > 0 &&
	       pp_blocks_may_lie_in(avma, avma + 1);
}

static void remove_block(uint64_t avma, uint64_t last_block)
{
	struct pp_range range;

	if (!pp_range_map_find(&blocks, avma, &range))
		return;
	uint64_t block = *(const uint64_t *)range.data;

	if (block > last_block)
		return;
	pp_changes_put_release(block, 0);
	pp_range_map_remove(&blocks, avma);
	count(avma, -1);
}

static bool add_block(uint64_t avma, struct pp_heap_sample *sample)
{
	uint64_t *block = pp_range_map_reserve(&blocks, sizeof(*block), pp_heap_table_memory);

	if (!block)
		return false;
	*block = pp_changes_number(sample);
	count(avma, 1);
	if (pp_range_map_insert(&blocks, avma, avma + 1, block, pp_heap_table_memory) &&
	    pp_changes_put_allocation(sample))
		return true;
	pp_range_map_remove(&blocks, avma);
	count(avma, -1);
	return false;
}

bool pp_blocks_add(uint64_t avma, struct pp_heap_sample *sample)
{
	pp_lock(&lock);
	if (pp_blocks_pass_filter(avma))
		remove_block(avma, UINT64_MAX);
	bool is_added = add_block(avma, sample);

	pp_unlock(&lock);
	return is_added;
}

void pp_blocks_remove(uint64_t avma, uint64_t last_block)
{
	pp_lock(&lock);
	remove_block(avma, last_block);
	pp_unlock(&lock);
}

void pp_blocks_remove_all(uint64_t start_avma, uint64_t end_avma)
{
	pp_lock(&lock);
	for (struct pp_range range;
	     pp_range_map_next(&blocks, start_avma, &range) && range.start_avma < end_avma;)
		remove_block(range.start_avma, UINT64_MAX);
	pp_unlock(&lock);
}

void pp_blocks_after_fork(void)
{
	lock = 0;
	pp_range_map_after_fork(&blocks);
}
