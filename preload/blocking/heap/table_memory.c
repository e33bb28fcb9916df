/* Each arena is twice as large as the one before, so there are few mappings. */
#include "preload/blocking/heap/table_memory.h"

#include "preload/signal_safe/base/memory.h"

enum { FIRST_ARENA_SIZE = 256 << 10, ARENAS = 13 };

static struct table_arena {
	char *_Atomic start;
	_Atomic size_t used;
} arenas[ARENAS];

static char *start_of(struct table_arena *arena, size_t arena_size)
{
	char *none = NULL, *fresh = arena->start ? NULL : pp_map(arena_size);

	if (fresh && atomic_compare_exchange_strong(&arena->start, &none, fresh))
		pp_lasting_memory_add((struct pp_extent){ (uintptr_t)fresh, arena_size });
	else if (fresh)
		pp_unmap(fresh, arena_size);
	return arena->start;
}

void *pp_heap_table_memory(size_t size)
{
	size = (size + 7) & ~(size_t)7;
	for (unsigned i = 0; i < ARENAS; i++) {
		size_t arena_size = (size_t)FIRST_ARENA_SIZE << i;

		if (arenas[i].used + size > arena_size)
			continue;
		char *start = start_of(&arenas[i], arena_size);

		if (!start)
			return NULL;
		size_t offset = atomic_fetch_add(&arenas[i].used, size);

		if (offset + size <= arena_size)
			return start + offset;
	}
	return NULL;
}
