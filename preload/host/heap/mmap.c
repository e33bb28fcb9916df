/*
 * mmap, munmap and mremap, interposed. An anonymous mapping that can be accessed is an allocation,
 * unless the allocator makes it. Context: the program's threads, also before the constructor.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "format/newer_linux.h"
#include "preload/blocking/heap/anonymous.h"
#include "preload/host/heap/sampling.h"
#include "preload/host/heap/setup.h"
#include "preload/host/libc/interpose.h"

PP_INTERPOSE(mmap);
PP_INTERPOSE(munmap);
PP_INTERPOSE(mremap);

static uint64_t in_pages(size_t size)
{
	uint64_t page_size = getpagesize();

	return (size + page_size - 1) & -page_size;
}

static void note(void *address, size_t size, struct pp_own_frame frame)
{
	pp_heap_note_mapping((uintptr_t)address, in_pages(size), pp_heap_choose(in_pages(size)),
			     frame);
}

PP_EXPORT void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
	pp_heap_set_up();

	uint64_t last_number = pp_anonymous_last_number();
	void *address = PP_REAL(mmap)(wanted, size, protection, flags, fd, offset);

	if (address == MAP_FAILED)
		return address;
	if ((flags & MAP_ANONYMOUS) && protection != PROT_NONE &&
	    !pp_heap_is_in_allocator((uintptr_t)__builtin_return_address(0)))
		note(address, size, PP_OWN_FRAME);
	else
		pp_heap_note_unmapping((uintptr_t)address, in_pages(size), last_number);
	return address;
}

PP_ALIAS(mmap64, mmap);

PP_EXPORT int munmap(void *address, size_t size)
{
	uint64_t last_number = pp_anonymous_last_number();
	int result = PP_REAL(munmap)(address, size);

	if (result == 0)
		pp_heap_note_unmapping((uintptr_t)address, in_pages(size), last_number);
	return result;
}

PP_EXPORT void *interposed_mremap(void *old, size_t old_size, size_t size, int flags,
				  void *wanted) __asm__("mremap");

void *interposed_mremap(void *old, size_t old_size, size_t size, int flags, void *wanted)
{
	uint64_t last_number = pp_anonymous_last_number();
	bool is_anonymous = pp_heap_is_anonymous((uintptr_t)old);
	void *address = PP_REAL(mremap)(old, old_size, size, flags, wanted);

	if (address == MAP_FAILED)
		return address;
	if (!(flags & MREMAP_DONTUNMAP))
		pp_heap_note_unmapping((uintptr_t)old, in_pages(old_size), last_number);
	if (is_anonymous)
		note(address, size, PP_OWN_FRAME);
	else
		pp_heap_note_unmapping((uintptr_t)address, in_pages(size), last_number);
	return address;
}
