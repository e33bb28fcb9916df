/*
 * The functions that every allocator has, interposed. The rest of glibc's, and libstdc++'s new and
 * delete, call these. Context: the program's threads, from the loader's first allocation on.
 */
#include <malloc.h>
#include <stdlib.h>

#include "preload/host/heap/setup.h"

/* No more than any of them has, so that the quick paths have registers to spare. */
#define PP_WORDS uint64_t a, uint64_t b, uint64_t c
#define PP_PASSED a, b, c
#include "preload/host/heap/wrapper.h"

PP_INTERPOSE(malloc);
PP_INTERPOSE(calloc);
PP_INTERPOSE(realloc);
PP_INTERPOSE(free);
PP_INTERPOSE(aligned_alloc);
PP_INTERPOSE(memalign);
PP_INTERPOSE(posix_memalign);
PP_INTERPOSE(valloc);
PP_INTERPOSE(pvalloc);

/*
 * libc's dlsym allocates only to report a failure, and frees that report at its next call. So the
 * functions that it uses are all looked up at the first call of any, when there is no report yet.
 */
static pp_heap_fn *real_of(struct pp_real_function *function)
{
	pp_real_address_from_libc(&real_malloc);
	pp_real_address_from_libc(&real_calloc);
	pp_real_address_from_libc(&real_realloc);
	pp_real_address_from_libc(&real_free);
	pp_heap_set_up();
	return pp_real_address_from_libc(function);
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
