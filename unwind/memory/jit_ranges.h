/*
 * Where a process's JIT code lies, and the unwind tables that came with it.
 *
 * Walks cross JIT code without this, by reading its instructions and by frame pointers. Once a
 * function is registered here they also trust a return address that follows no call (as in
 * HotSpot's interpreter), read its prologue, use its unwind table, and drop its cached rules when
 * it is gone. So register all code, stubs too, however late.
 *
 * Context: as for struct pp_range_map. One writer at a time; pp_jit_ranges_find is lock-free and
 *          async-signal-safe.
 */
#ifndef PP_UNWIND_MEMORY_JIT_RANGES_H
#define PP_UNWIND_MEMORY_JIT_RANGES_H

#include "unwind/memory/range_map.h"
#include "unwind/memory/view.h"

/* All zeros is empty. */
struct pp_jit_ranges {
	struct pp_range_map map; /* a range's payload is its .eh_frame */
};

struct pp_jit_range {
	uint64_t start_avma, end_avma;
	/* May be empty. It stays readable, but may be overwritten once the code is removed. */
	struct pp_view eh_frame;
};

/*
 * Code lies at `avma` from now on, and whatever it overlaps is gone. `unwinding` is empty or the
 * body of a jitdump JIT_CODE_UNWINDING_INFO record (three u64 sizes, .eh_frame, .eh_frame_hdr),
 * and is copied. Its relative addresses count as in perf: as if the data followed the code,
 * aligned to 8. False if the range is empty or memory ran out.
 */
bool pp_jit_ranges_add(struct pp_jit_ranges *ranges, uint64_t avma, uint64_t size,
		       struct pp_bytes unwinding, pp_allocate_fn *allocate);

/* False if no code starts at `avma`, or memory ran out. */
bool pp_jit_ranges_move(struct pp_jit_ranges *ranges, uint64_t avma, uint64_t new_avma,
			pp_allocate_fn *allocate);

/* Does nothing if no code starts at `avma`. */
void pp_jit_ranges_remove(struct pp_jit_ranges *ranges, uint64_t avma);

/* The code that holds `avma`. */
bool pp_jit_ranges_find(const struct pp_jit_ranges *ranges, uint64_t avma,
			struct pp_jit_range *ret);

/* Call in a forked child, before its first change. */
void pp_jit_ranges_after_fork(struct pp_jit_ranges *ranges);

/* Rises whenever code is added, moved or removed. */
static inline uint32_t pp_jit_ranges_changes(const struct pp_jit_ranges *ranges)
{
	return ranges->map.changes;
}

/* Rises whenever code is removed, moved or overlapped. */
static inline uint32_t pp_jit_ranges_removals(const struct pp_jit_ranges *ranges)
{
	return ranges->map.removals;
}

#endif
