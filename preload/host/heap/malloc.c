/*
 * The functions that every allocator has, interposed. The rest of glibc's, and libstdc++'s new and
 * delete, call these. Context: the program's threads, from the loader's first allocation on.
 */
#include <malloc.h>
#include <stdlib.h>

#include "preload/host/heap/setup.h"
#include "preload/signal_safe/arch/arch.h"

/* No more than any of them has, so that the quick paths have registers to spare. */
#define PP_WORDS uint64_t a, uint64_t b, uint64_t c
#define PP_PASSED a, b, c
#include "preload/host/heap/wrapper.h"

/*
 * libc_malloc_debug.so, which MALLOC_CHECK_, mtrace and mcheck need, has its functions under libc's
 * versions alone.
 */
PP_INTERPOSE_VERSION(malloc, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(calloc, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(realloc, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(free, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(aligned_alloc, PP_EARLY_LIBC_VERSION("GLIBC_2.16"));
PP_INTERPOSE_VERSION(memalign, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(posix_memalign, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(valloc, PP_FIRST_LIBC_VERSION);
PP_INTERPOSE_VERSION(pvalloc, PP_FIRST_LIBC_VERSION);

static pp_heap_fn *real_of(struct pp_real_function *function)
{
	pp_heap_fn *real = pp_real_address(function);

	pp_heap_set_up();
	return real;
}

#define DECLARE(name) PP_EXPORT uint64_t wrap_##name(PP_WORDS) __asm__(#name)
#define ALLOCATING(name, old, size, block)                                                         \
	DECLARE(name);                                                                             \
	PP_WRAP_ALLOCATING(, name, old, size, block)

ALLOCATING(malloc, 0, a, result)
ALLOCATING(calloc, 0, pp_product(a, b), result)
ALLOCATING(realloc, a, b, result)
ALLOCATING(aligned_alloc, 0, b, result)
ALLOCATING(memalign, 0, b, result)
ALLOCATING(posix_memalign, 0, c, pp_stored_block(result, a))
ALLOCATING(valloc, 0, a, result)
ALLOCATING(pvalloc, 0, a, result)

DECLARE(free);
PP_WRAP_FREEING(, free)
