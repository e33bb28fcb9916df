/*
 * The one shape of all wrappers of the allocator. Each takes a few words and passes them on,
 * whatever the real function's type. For a block that is not sampled it is a few instructions and a
 * jump. No state is held across the real call, which may throw, or call a new_handler.
 *
 * A file that includes this first defines PP_WORDS, the parameters, and PP_PASSED, their names. It
 * has a struct pp_real_function real_NAME for each wrapper, and a function
 * `pp_heap_fn *real_of(struct pp_real_function *)`, which the slow paths call first.
 */
#ifndef PP_PRELOAD_HOST_HEAP_WRAPPER_H
#define PP_PRELOAD_HOST_HEAP_WRAPPER_H

#include "preload/blocking/heap/blocks.h"
#include "preload/host/heap/sampling.h"
#include "preload/host/libc/interpose.h"

typedef uint64_t pp_heap_fn(PP_WORDS);

/* One that overflows will fail, and must not seem to be 0. */
static inline uint64_t pp_product(uint64_t count, uint64_t size)
{
	uint64_t product;

	return __builtin_mul_overflow(count, size, &product) ? UINT64_MAX : product;
}

/* For posix_memalign and its like: the block that a call has stored, or 0 if it has failed. */
static inline uint64_t pp_stored_block(uint64_t result, uint64_t place)
{
	return (int)result == 0 ? *(const uint64_t *)place : 0;
}

/*
 * Defines wrap_NAME, for a function that allocates `size` bytes, in place of `old` unless that is
 * 0. `block` is their address, or 0, and may use the call's `result`. With a size of 0, no block
 * means that the old one is freed.
 */
#define PP_WRAP_ALLOCATING(linkage, name, old, size, block)                                        \
	static __attribute__((noinline)) uint64_t sample_##name(PP_WORDS)                          \
	{                                                                                          \
		pp_heap_fn *real = real_of(&real_##name);                                          \
		uint64_t old_avma = (old), bytes = (size), last_block = pp_changes_last_block();   \
		bool is_chosen = pp_heap_choose(bytes);                                            \
		uint64_t result = real(PP_PASSED), avma = (block);                                 \
                                                                                                   \
		if (old_avma != 0 && (avma != 0 || bytes == 0))                                    \
			pp_heap_note_free(old_avma, last_block);                                   \
		if (is_chosen && avma != 0)                                                        \
			pp_heap_note_block(avma, bytes, PP_OWN_FRAME);                             \
		return result;                                                                     \
	}                                                                                          \
	linkage uint64_t wrap_##name(PP_WORDS)                                                     \
	{                                                                                          \
		pp_heap_fn *real =                                                                 \
			atomic_load_explicit(&real_##name.address, memory_order_relaxed);          \
		uint64_t old_avma = (old);                                                         \
                                                                                                   \
		if (__builtin_expect(                                                              \
			    real && !(old_avma != 0 && pp_blocks_pass_filter(old_avma)) &&         \
				    pp_heap_passes(size),                                          \
			    true))                                                                 \
			return real(PP_PASSED);                                                    \
		return sample_##name(PP_PASSED);                                                   \
	}

/* Defines wrap_NAME, for a function that frees its first argument. */
#define PP_WRAP_FREEING(linkage, name)                                                             \
	static __attribute__((noinline)) uint64_t look_up_##name(PP_WORDS)                         \
	{                                                                                          \
		pp_heap_fn *real = real_of(&real_##name);                                          \
                                                                                                   \
		pp_heap_note_free(a, UINT64_MAX);                                                  \
		return real(PP_PASSED);                                                            \
	}                                                                                          \
	linkage uint64_t wrap_##name(PP_WORDS)                                                     \
	{                                                                                          \
		pp_heap_fn *real =                                                                 \
			atomic_load_explicit(&real_##name.address, memory_order_relaxed);          \
                                                                                                   \
		if (__builtin_expect(real && !pp_blocks_pass_filter(a), true))                     \
			return real(PP_PASSED);                                                    \
		return look_up_##name(PP_PASSED);                                                  \
	}

#endif
