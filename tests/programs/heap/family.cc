/*
 * Every way to allocate, each in a function of its own. Each makes two blocks of the size in its
 * name and frees one. The allocator's own entry points are used if they exist, through a slot
 * (weak) or dlsym. It fails if errno, an alignment or a failure is not as the allocator has it.
 */
#include <malloc.h>

#include <cstdint>
#include <initializer_list>
#include <new>

#include "host.h"

#define WEAK extern "C" __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);
WEAK void tc_free(void *block);
WEAK void *mi_calloc(size_t count, size_t size);
WEAK void *mi_new(size_t size);
WEAK void mi_free(void *block);
WEAK void *mi_heap_new(void);
WEAK void *mi_heap_malloc_aligned(void *heap, size_t size, size_t alignment);
WEAK void mi_heap_destroy(void *heap);

/* clang declares these only when asked. */
void operator delete(void *block, size_t size) noexcept;
void operator delete[](void *block, size_t size) noexcept;
void operator delete(void *block, size_t size, std::align_val_t alignment) noexcept;

static void *volatile kept;
static volatile size_t too_much = PTRDIFF_MAX - (1 << 20);
static const std::align_val_t wide{ 256 };
static char text[1100];

/* A pointer in data, which the loader fills in. */
void (*volatile sized_delete)(void *, size_t) = operator delete;

#define WAY(name, alignment, allocate, release)                                                    \
	extern "C" FRAME void name(void)                                                           \
	{                                                                                          \
		TIMES(2) {                                                                         \
			void *block = kept = (allocate);                                           \
			REQUIRE(block && (size_t)block % (alignment) == 0);                        \
			errno = EDOM;                                                              \
			if (turn_ == 0)                                                            \
				(release);                                                         \
			REQUIRE(errno == EDOM);                                                    \
		}                                                                                  \
	}

INLINE void *by_posix_memalign(size_t size)
{
	void *block;
	return posix_memalign(&block, 512, size) == 0 ? block : NULL;
}

WAY(malloc_1001, 16, malloc(1001), free(block))
WAY(malloc_0, 1, malloc(0), free(block))
WAY(malloc_5000000, 16, malloc(5000000), free(block))
WAY(calloc_1002, 16, calloc(2, 501), free(block))
WAY(realloc_1003, 16, realloc(NULL, 1003), free(block))
WAY(reallocarray_1004, 16, reallocarray(NULL, 4, 251), free(block))
WAY(aligned_alloc_1024, 128, aligned_alloc(128, 1024), free(block))
WAY(memalign_1005, 64, memalign(64, 1005), free(block))
WAY(posix_memalign_1006, 512, by_posix_memalign(1006), free(block))
WAY(valloc_1007, 4096, valloc(1007), free(block))
WAY(strdup_1008, 1, strdup(text), free(block))
WAY(new_1009, 16, operator new(1009), operator delete(block))
WAY(new_array_1010, 16, operator new[](1010), operator delete[](block, 1010))
WAY(new_nothrow_1011, 16, operator new(1011, std::nothrow), operator delete(block, std::nothrow))
WAY(new_aligned_1280, 256, operator new(1280, wide), operator delete(block, 1280, wide))
WAY(new_array_aligned_nothrow_1536,
    256, operator new[](1536, wide, std::nothrow), operator delete[](block, wide))
WAY(new_sized_1012, 16, operator new(1012), sized_delete(block, 1012))
WAY(mmap_65536, 4096, mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
    munmap(block, 65536))
WAY(mallocx_1013, 16, mallocx(1013, 0), sdallocx(block, 1013, 0))
WAY(tc_malloc_1014, 16, tc_malloc(1014), tc_free(block))
WAY(mi_calloc_1015, 16, mi_calloc(5, 203), mi_free(block))
WAY(mi_new_1016, 16, mi_new(1016), mi_free(block))

static void *(*found)(size_t size, int flags);
WAY(dlsym_1017, 16, found(1017, 0), free(block))

extern "C" FRAME void mi_heap_1018(void)
{
	TIMES(2) {
		void *heap = mi_heap_new();
		kept = mi_heap_malloc_aligned(heap, 1018, 1024);
		if (turn_ == 0)
			mi_heap_destroy(heap);
	}
}

/* The first block goes with the call that grows it, and a call that fails leaves the second. */
extern "C" FRAME void grow_1019(void)
{
	kept = realloc(kept = malloc(1019), 1019);
	errno = 0;
	REQUIRE(!realloc(kept, too_much));
	REQUIRE(!reallocarray(kept, too_much / 2 + (1 << 19) + 1, 4));
}

static int handler_calls;

static void give_up_at_second_call()
{
	if (++handler_calls == 2)
		std::set_new_handler(nullptr);
}

/* Whatever the allocator does here is printed, to be compared with a bare run. */
extern "C" FRAME void fail(bool can_throw)
{
	void *block = &block;

	errno = 0;
	kept = malloc(too_much);
	printf("%p %d\n", kept, errno);
	errno = 0;
	kept = calloc(too_much, 4);
	printf("%p %d\n", kept, errno);
	REQUIRE(posix_memalign(&block, 3, 8) == EINVAL && block == &block);
	REQUIRE(mmap(NULL, too_much, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED &&
		errno == ENOMEM);
	REQUIRE(!operator new(too_much, std::nothrow));
	if (!can_throw)
		return;
	std::set_new_handler(give_up_at_second_call);
	try {
		kept = operator new(too_much);
	} catch (const std::bad_alloc &) {
		printf("bad_alloc after %d calls of the handler\n", handler_calls);
	}
}

int main()
{
	memset(text, 'x', 1007);
	for (auto way :
	     { malloc_1001, malloc_0, malloc_5000000, calloc_1002, realloc_1003, reallocarray_1004,
	       aligned_alloc_1024, memalign_1005, posix_memalign_1006, valloc_1007, strdup_1008,
	       new_1009, new_array_1010, new_nothrow_1011, new_aligned_1280,
	       new_array_aligned_nothrow_1536, new_sized_1012, mmap_65536, grow_1019 })
		way();
	printf("%d %d %d\n", !!mallocx, !!tc_malloc, !!mi_free);
	if (mallocx) {
		found = (decltype(found))dlsym(RTLD_DEFAULT, "mallocx");
		mallocx_1013(), dlsym_1017();
	}
	if (tc_malloc)
		tc_malloc_1014();
	if (mi_free)
		mi_calloc_1015(), mi_new_1016(), mi_heap_1018();
	/* mimalloc, built as C, aborts where it should throw. */
	fail(!mi_free);
	return 0;
}
