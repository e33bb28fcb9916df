#include "preload/blocking/heap/anonymous.h"

#include "preload/blocking/heap/table_memory.h"
#include "preload/blocking/lock.h"
#include "unwind/memory/range_map.h"

/* What munmap has left of a mapping may be in several parts. */
struct mapping_part {
	uint64_t number;
	uint64_t block; /* 0 if it is not sampled */
};

static pp_lock_t lock;
static _Atomic uint64_t last_given;
static struct pp_range_map parts;
static struct pp_range_map live_sizes; /* of the sampled mappings, at their blocks' ids */

/* It rises as the lock is taken and as it is given back, so it is odd in between. */
static atomic_uint version;

static void begin_change(void)
{
	pp_lock(&lock);
	version++;
}

static void end_change(void)
{
	version++;
	pp_unlock(&lock);
}

bool pp_anonymous_may_overlap(uint64_t start_avma, uint64_t end_avma)
{
	unsigned before = version;
	struct pp_range range;

	return (pp_range_map_next(&parts, start_avma, &range) && range.start_avma < end_avma) ||
	       before % 2 != 0 || version != before;
}

bool pp_anonymous_has(uint64_t avma)
{
	struct pp_range range;

	pp_lock(&lock);
	bool has = pp_range_map_find(&parts, avma, &range);

	pp_unlock(&lock);
	return has;
}

uint64_t pp_anonymous_last_number(void)
{
	return last_given;
}

/* The block has so many bytes less. */
static void release(uint64_t block, uint64_t size)
{
	struct pp_range range;

	if (!pp_range_map_find(&live_sizes, block, &range))
		return;
	uint64_t *live_bytes = range.data;

	*live_bytes -= PP_MIN(size, *live_bytes);
	pp_changes_put_release(block, *live_bytes);
	if (*live_bytes == 0)
		pp_range_map_remove(&live_sizes, block);
}

static bool put_part(uint64_t start_avma, uint64_t end_avma, struct mapping_part part)
{
	return pp_range_map_put(&parts, start_avma, end_avma, &part, sizeof(part),
				pp_heap_table_memory);
}

/* A rest that cannot be listed counts as gone, since its end would not be seen. */
static uint64_t keep_rest(uint64_t start_avma, uint64_t end_avma, struct mapping_part part)
{
	return start_avma < end_avma && put_part(start_avma, end_avma, part) ? end_avma - start_avma
									     : 0;
}

static void remove_pages(uint64_t start_avma, uint64_t end_avma, uint64_t last_number)
{
	for (struct pp_range range = { .end_avma = start_avma };
	     pp_range_map_next(&parts, range.end_avma, &range) && range.start_avma < end_avma;) {
		struct mapping_part part = *(const struct mapping_part *)range.data;
		uint64_t size = range.end_avma - range.start_avma;

		if (part.number > last_number)
			continue;
		pp_range_map_remove(&parts, range.start_avma);
		size -= keep_rest(range.start_avma, start_avma, part);
		size -= keep_rest(end_avma, range.end_avma, part);
		release(part.block, size);
	}
}

static bool add_mapping(uint64_t start_avma, uint64_t end_avma, struct pp_heap_sample *sample)
{
	struct mapping_part part = { ++last_given, sample ? pp_changes_number(sample) : 0 };
	uint64_t size = end_avma - start_avma;

	if (!put_part(start_avma, end_avma, part))
		return false;
	if (!sample || (pp_range_map_put(&live_sizes, part.block, part.block + 1, &size,
					 sizeof(size), pp_heap_table_memory) &&
			pp_changes_put_allocation(sample)))
		return true;
	pp_range_map_remove(&live_sizes, part.block);
	return false;
}

bool pp_anonymous_add(uint64_t start_avma, uint64_t end_avma, struct pp_heap_sample *sample)
{
	begin_change();
	remove_pages(start_avma, end_avma, UINT64_MAX);
	bool is_added = add_mapping(start_avma, end_avma, sample);

	end_change();
	return is_added;
}

void pp_anonymous_remove(uint64_t start_avma, uint64_t end_avma, uint64_t last_number)
{
	begin_change();
	remove_pages(start_avma, end_avma, last_number);
	end_change();
}

void pp_anonymous_after_fork(void)
{
	lock = version = 0;
	pp_range_map_after_fork(&parts);
	pp_range_map_after_fork(&live_sizes);
}
