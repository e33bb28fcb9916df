#include "preload/signal_safe/state/file_tables.h"

#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "unwind/memory/range_map.h"

/* By an object's addresses. A payload is the object's serial number, and then the block. */
static struct pp_range_map blocks;

struct pp_bytes pp_file_tables_find(const struct pp_object_instance *object)
{
	struct pp_range found;

	if (!pp_range_map_find(&blocks, object->start_avma, &found) ||
	    found.size < sizeof(uint64_t) || *(const uint64_t *)found.data != object->serial)
		return (struct pp_bytes){ 0 };
	return (struct pp_bytes){ (const uint64_t *)found.data + 1, found.size - sizeof(uint64_t) };
}

void *pp_file_tables_reserve(size_t size)
{
	uint64_t *payload = pp_range_map_reserve(&blocks, sizeof(*payload) + size, pp_map);

	return payload ? payload + 1 : NULL;
}

void pp_file_tables_publish(const struct pp_object_instance *object, void *block)
{
	uint64_t *payload = (uint64_t *)block - 1;

	*payload = object->serial;
	pp_range_map_insert(&blocks, object->start_avma, object->end_avma, payload, pp_map);
}

static void after_fork(void)
{
	pp_range_map_after_fork(&blocks);
}

const struct pp_component pp_component_file_tables = { .after_fork = after_fork };
