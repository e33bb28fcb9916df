/*
 * The allocator's sampled blocks that are live, by address. Each change goes to changes.h.
 *
 * Context: the program's threads, also before the constructor. A caller that adds or removes has
 *          all signals blocked, since that takes a lock.
 */
#ifndef PP_PRELOAD_BLOCKING_HEAP_BLOCKS_H
#define PP_PRELOAD_BLOCKING_HEAP_BLOCKS_H

#include "preload/blocking/heap/changes.h"

/* Every free tests one bit, in 8 KB. A bit stands for 16 slots, each of which counts its blocks. */
enum { PP_BLOCK_SLOT_BITS = 20, PP_BLOCK_FILTER_BITS = 16 };

extern _Atomic uint64_t pp_block_filter[(1 << PP_BLOCK_FILTER_BITS) / 64]
	__attribute__((visibility("hidden")));

static inline uint32_t pp_block_hash(uint64_t avma, unsigned bits)
{
	return (uint32_t)avma * (uint32_t)(PP_GOLDEN_RATIO >> 32) >> (32 - bits);
}

/* False for nearly every block that is not sampled, while the heap is not huge. */
static inline bool pp_blocks_pass_filter(uint64_t avma)
{
	uint32_t bit = pp_block_hash(avma, PP_BLOCK_FILTER_BITS);

	return atomic_load_explicit(&pp_block_filter[bit / 64], memory_order_relaxed) >> bit % 64 &
	       1;
}

/* With no lock. They are wrongly true only while another thread removes a block. */
bool pp_blocks_may_have(uint64_t avma);
bool pp_blocks_may_lie_in(uint64_t start_avma, uint64_t end_avma);

/* A block that is still listed at this address has been freed. False if the sample is lost. */
bool pp_blocks_add(uint64_t avma, struct pp_heap_sample *sample);

/* The block at this address is freed, if its id is at most `last_block`. */
void pp_blocks_remove(uint64_t avma, uint64_t last_block);

void pp_blocks_remove_all(uint64_t start_avma, uint64_t end_avma);

void pp_blocks_after_fork(void);

#endif
