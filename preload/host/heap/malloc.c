/*
 * The functions that every allocator has, interposed. The rest of glibc's, and libstdc++'s new and
 * delete, call these. Context: the program's threads, from the loader's first allocation on.
 */
#include <malloc.h>
#include <stdlib.h>

#include "preload/host/heap/setup.h"
#include "preload/host/libc/glibc.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/loader.h"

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
 * libc_malloc_debug.so, which MALLOC_CHECK_, mtrace and mcheck need, has its functions under libc's
 * versions alone. A program's calls find those, and dlsym does not.
 */
static void look_up(struct pp_real_function *function, const char *version)
{
	struct pp_loaded_object next, libc;

	if (!function->address &&
	    pp_loader_find((uintptr_t)pp_real_address_from_libc(function), &next) && dlvsym &&
	    pp_loader_find((uintptr_t)gnu_get_libc_version(), &libc) && next.map == libc.map)
		function->address = dlvsym(RTLD_NEXT, function->name, version);
}

/*
 * libc's dlsym allocates only to report a failure, and frees that report at its next call. So all
 * are looked up at the first call of any, when there is no report yet; or else before the library's
 * own constructor does it.
 */
__attribute__((constructor(101))) static void look_up_all(void)
{
	look_up(&real_malloc, PP_FIRST_LIBC_VERSION);
	look_up(&real_calloc, PP_FIRST_LIBC_VERSION);
	look_up(&real_realloc, PP_FIRST_LIBC_VERSION);
	look_up(&real_free, PP_FIRST_LIBC_VERSION);
	look_up(&real_aligned_alloc, PP_EARLY_LIBC_VERSION("GLIBC_2.16"));
	look_up(&real_memalign, PP_FIRST_LIBC_VERSION);
	look_up(&real_posix_memalign, PP_FIRST_LIBC_VERSION);
	look_up(&real_valloc, PP_FIRST_LIBC_VERSION);
	look_up(&real_pvalloc, PP_FIRST_LIBC_VERSION);
}

static pp_heap_fn *real_of(struct pp_real_function *function)
{
	if (!function->address)
		look_up_all();
	pp_heap_set_up();
	return function->address;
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
