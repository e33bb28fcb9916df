/*
 * Where the process's JIT code lies, for the unwinder.
 *
 * Walks cross JIT code without this, by reading its instructions and by frame pointers. Knowing a
 * function's range lets them trust a return address that follows no call (as in HotSpot's
 * interpreter), read its prologue, use its unwind table, and forget rules for code that is gone.
 * So describe all code, stubs too, however late.
 *
 * Context: one writer at a time, on any thread; the caller provides the lock. Nothing here calls
 *          libc or uses thread-local storage. Readers are async-signal-safe and never wait.
 * Cost:    O(log n) for each call, and about 50 bytes for each function beside its unwind data.
 */
#ifndef PP_UNWIND_MEMORY_RANGE_MAP_H
#define PP_UNWIND_MEMORY_RANGE_MAP_H

#include "unwind/unwinder.h"

/* `size` zeroed bytes, aligned to 8, or NULL. Asked for 64 KB or more at once; never given back. */
typedef void *pp_allocate_fn(size_t size);

/*
 * Code lies at `avma` from now on, and whatever it overlaps is gone. `unwinding` is empty or the
 * body of a jitdump unwinding record (three u64 sizes, .eh_frame, .eh_frame_hdr), and is copied.
 * Its addresses count as in perf: the data follows the code, aligned to 8. False if the range is
 * empty or memory ran out.
 */
bool pp_jit_code_add(uint64_t avma, uint64_t size, struct pp_bytes unwinding,
		     pp_allocate_fn *allocate);

/* False if no code starts at `avma`, or memory ran out. */
bool pp_jit_code_move(uint64_t avma, uint64_t new_avma, pp_allocate_fn *allocate);

/* Does nothing if no code starts at `avma`. */
void pp_jit_code_remove(uint64_t avma);

struct pp_jit_range {
	uint64_t start_avma, end_avma;
	struct pp_view eh_frame; /* may be empty; stays readable, but is overwritten once removed */
};

bool pp_jit_code_find(uint64_t avma, struct pp_jit_range *code_ret);

/* Changes with every call by the writer. */
uint32_t pp_jit_code_epoch(void);

/* Changes whenever code is removed, moved or overlapped. */
uint32_t pp_jit_code_removals(void);

#endif
