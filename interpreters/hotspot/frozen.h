/*
 * The frozen frames of a virtual thread. When one is mounted again, only its innermost frames are
 * copied back to the carrier's stack. The rest stay in the Java heap, in a list of StackChunks,
 * until they are returned to.
 *
 * Context: async-signal-safe. The JVM must be ready; any address may be given.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_FROZEN_H
#define PP_INTERPRETERS_HOTSPOT_FROZEN_H

#include "interpreters/hotspot/layout.h"

/* The frames are laid out as on a stack, but their pointers into it are counts of words. */
struct pp_stack_chunk {
	uint64_t sp, end; /* there are none unless sp is below the end */
	uint64_t parent;  /* the object with the frames further out, or 0 */
};

/*
 * The innermost chunk of the ContinuationEntry at `entry`. False if it cannot be read, as when the
 * collector has moved it, and has yet to correct the pointer.
 */
bool pp_stack_chunk_first(const struct pp_hotspot_reading *reading, uint64_t entry,
			  struct pp_stack_chunk *chunk_ret);

/* Replace a chunk with its parent. False as above. */
bool pp_stack_chunk_next(const struct pp_hotspot_reading *reading, struct pp_stack_chunk *chunk);

#endif
