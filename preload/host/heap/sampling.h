/*
 * What the wrappers of the allocator and of mmap call. Each thread counts down the bytes to its
 * next sample. Nothing here changes errno, or calls malloc.
 *
 * Context: the program's threads, also before the constructor, in its signal handlers, and in the
 * child of vfork. Signals are blocked while a sample is taken, so a timer's comes just afterwards.
 */
#ifndef PP_PRELOAD_HOST_HEAP_SAMPLING_H
#define PP_PRELOAD_HOST_HEAP_SAMPLING_H

#include "format/common.h"
#include "preload/host/libc/interpose.h"

extern __thread uint64_t pp_heap_bytes_left __attribute__((visibility("hidden")));

/* The quick way out: true if this allocation is not sampled, and then it has been counted. */
static inline bool pp_heap_passes(uint64_t size)
{
	uint64_t left;

	if (__builtin_sub_overflow(pp_heap_bytes_left, size + (size == 0), &left))
		return false;
	pp_heap_bytes_left = left;
	return true;
}

/* Count an allocation that has not passed, or was not tried. Returns whether to sample it. */
bool pp_heap_choose(uint64_t size);

/* From then on allocations are chosen, by pp_heap_setup; or with `false`, none ever is. */
void pp_heap_begin_sampling(bool is_sampled);

bool pp_heap_is_recorded(void);

/* `frame` is the wrapper's, whose return address is in the program's code. */
void pp_heap_note_block(uint64_t avma, uint64_t size, struct pp_own_frame frame);

/*
 * Before the block is freed; or afterwards, when another thread may have its address again, with
 * what pp_changes_last_block gave before.
 */
void pp_heap_note_free(uint64_t avma, uint64_t last_block);

/* Before all blocks that begin in these bytes are freed. */
void pp_heap_note_frees(uint64_t avma, uint64_t size);

/* For each anonymous mapping, in whole pages. */
void pp_heap_note_mapping(uint64_t avma, uint64_t size, bool is_chosen, struct pp_own_frame frame);

/* Afterwards, with what pp_anonymous_last_number gave before. */
void pp_heap_note_unmapping(uint64_t avma, uint64_t size, uint64_t last_number);

/* Whether this address is in a mapping that was noted. */
bool pp_heap_is_anonymous(uint64_t avma);

#endif
