#include "outside/proc/memory.h"

#include <glib.h>
#include <sys/uio.h>

#include "format/hash.h"

enum { PAGE_BITS = 8, MAX_STACK_BYTES = 1 << 20, RED_ZONE_BYTES = 128 };

struct kept_page {
	uint64_t avma, epoch;
	size_t size; /* 0 if it cannot be read */
};

struct pp_remote {
	pid_t tid;
	uint64_t epoch;
	struct kept_page pages[1 << PAGE_BITS];
	/* With room for a word that begins in the page and ends in the next. */
	unsigned char bytes[1 << PAGE_BITS][PP_LEAST_PAGE_BYTES + sizeof(uint64_t)];
	unsigned char stack[MAX_STACK_BYTES];
};

size_t pp_remote_read(pid_t tid, uint64_t avma, void *bytes_ret, size_t size)
{
	struct iovec here = { bytes_ret, size }, there = { (void *)avma, size };
	ssize_t got = process_vm_readv(tid, &here, 1, &there, 1, 0);

	return MAX(got, 0);
}

struct pp_remote *pp_remote_new(void)
{
	return g_new0(struct pp_remote, 1);
}

void pp_remote_free(struct pp_remote *remote)
{
	g_free(remote);
}

void pp_remote_begin(struct pp_remote *remote, pid_t tid)
{
	remote->tid = tid;
	remote->epoch++;
}

/* The page below may be a guard page. */
struct pp_view pp_remote_stack(struct pp_remote *remote, uint64_t sp, size_t size)
{
	uint64_t start = sp - MIN(sp % PP_LEAST_PAGE_BYTES, RED_ZONE_BYTES);

	size = MIN(size + (sp - start), sizeof(remote->stack));
	return (struct pp_view){ remote->stack, start,
				 pp_remote_read(remote->tid, start, remote->stack, size) };
}

bool pp_remote_view(struct pp_remote *remote, uint64_t avma, struct pp_view *view_ret)
{
	uint64_t offset = avma % PP_LEAST_PAGE_BYTES, start = avma - offset;
	size_t place = start / PP_LEAST_PAGE_BYTES * PP_GOLDEN_RATIO >> (64 - PAGE_BITS);
	size_t size = offset + sizeof(uint64_t) > PP_LEAST_PAGE_BYTES ? sizeof(*remote->bytes)
								      : PP_LEAST_PAGE_BYTES;
	struct kept_page *page = &remote->pages[place];

	if (page->avma != start || page->epoch != remote->epoch ||
	    (page->size > 0 && page->size < size))
		*page = (struct kept_page){ start, remote->epoch,
					    pp_remote_read(remote->tid, start, remote->bytes[place],
							   size) };
	*view_ret = (struct pp_view){ remote->bytes[place], start, page->size };
	return page->size >= size;
}
