#include "preload/host/libc/arena.h"

#include "preload/signal_safe/base/memory.h"

void *pp_arena_allocate(size_t size)
{
	static _Alignas(8) char first[16 << 10];
	static size_t used;

	size = (size + 7) & ~(size_t)7;
	if (size > sizeof(first) - used)
		return pp_map(size);
	used += size;
	return first + used - size;
}
