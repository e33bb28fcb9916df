/*
 * The structure that a pthread_t points to, in another thread or process.
 *
 * Context: async-signal-safe. Any address may be given, and the memory may be garbage.
 */
#ifndef PP_INTERPRETERS_BASE_PTHREAD_H
#define PP_INTERPRETERS_BASE_PTHREAD_H

#include "interpreters/arch/arch.h"
#include "unwind/memory/target.h"

/* In glibc's struct pthread. All that follows the header is the same on every CPU. */
enum {
	PP_GLIBC_TID_OFFSET = PP_GLIBC_PTHREAD_HEADER_SIZE + 16,
	PP_GLIBC_FIRST_KEYS_OFFSET = PP_GLIBC_PTHREAD_HEADER_SIZE + 80, /* specific_1stblock */
	PP_GLIBC_KEYS_OFFSET = PP_GLIBC_PTHREAD_HEADER_SIZE + 592,	/* specific */
	PP_GLIBC_JOINSTATE_OFFSET = PP_GLIBC_PTHREAD_HEADER_SIZE + 872, /* from 2.43 on */
};

/* glibc's is known by the first entry of `specific`, which points to `specific_1stblock`. */
static inline bool pp_is_glibc_pthread(struct pp_memory *memory, uint64_t pthread)
{
	uint64_t first;

	return pp_memory_word(memory, pthread + PP_GLIBC_KEYS_OFFSET, &first) &&
	       first == pthread + PP_GLIBC_FIRST_KEYS_OFFSET;
}

/* `known` is a thread's pthread_t or its thread pointer. */
static inline bool pp_is_same_pthread(uint64_t pthread, uint64_t known)
{
	return known - pthread <= PP_THREAD_POINTER_REACH;
}

#endif
