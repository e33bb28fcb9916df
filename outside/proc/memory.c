#include "outside/proc/memory.h"

#include <glib.h>
#include <sys/uio.h>

#include "format/hash.h"

enum { BLOCK_BYTES = 1024, PLACE_BITS = 9, MAX_STACK_BYTES = 1 << 20, RED_ZONE_BYTES = 128 };

struct kept_block {
	uint64_t avma, epoch;
	size_t size;  /* 0 if it cannot be read */
	bool is_used; /* and not only fetched ahead */
};

struct pp_remote {
	pid_t tid;
	uint64_t epoch;
	struct pp_remote_habit *habit; /* or NULL */
	struct kept_block blocks[1 << PLACE_BITS];
	/* With room for a word that begins in the block and ends in the next. */
	unsigned char bytes[1 << PLACE_BITS][BLOCK_BYTES + sizeof(uint64_t)];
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
	remote->habit = NULL;
}

static size_t place_of(uint64_t block_avma)
{
	return block_avma / BLOCK_BYTES * PP_GOLDEN_RATIO >> (64 - PLACE_BITS);
}

/* The kernel stops at the first block that has gone, and the rest are then fetched one by one. */
struct pp_view pp_remote_stack(struct pp_remote *remote, uint64_t sp, size_t size,
			       struct pp_remote_habit *habit)
{
	/* The page below may be a guard page. */
	uint64_t start = sp - MIN(sp % PP_LEAST_PAGE_BYTES, RED_ZONE_BYTES);
	struct iovec here[PP_HABIT_BLOCKS + 1], there[PP_HABIT_BLOCKS + 1];
	size_t count = habit->count, ahead = count * BLOCK_BYTES;

	size = MIN(size + (sp - start), sizeof(remote->stack));
	for (size_t i = 0; i < count; i++) {
		here[i] = (struct iovec){ remote->bytes[place_of(habit->avmas[i])], BLOCK_BYTES };
		there[i] = (struct iovec){ (void *)habit->avmas[i], BLOCK_BYTES };
	}
	/* It comes last, since it may well end early. */
	here[count] = (struct iovec){ remote->stack, size };
	there[count] = (struct iovec){ (void *)start, size };

	ssize_t got = process_vm_readv(remote->tid, here, count + 1, there, count + 1, 0);

	for (size_t i = 0; i < count && got >= (ssize_t)(i + 1) * BLOCK_BYTES; i++)
		remote->blocks[place_of(habit->avmas[i])] =
			(struct kept_block){ habit->avmas[i], remote->epoch, BLOCK_BYTES, false };
	habit->count = 0;
	remote->habit = habit;
	return (struct pp_view){ remote->stack, start,
				 got > (ssize_t)ahead ? got - ahead
						      : pp_remote_read(remote->tid, start,
								       remote->stack, size) };
}

void pp_remote_end(struct pp_remote *remote)
{
	remote->habit = NULL;
}

bool pp_remote_view(struct pp_remote *remote, uint64_t avma, struct pp_view *view_ret)
{
	uint64_t offset = avma % BLOCK_BYTES, start = avma - offset;
	size_t place = place_of(start);
	size_t size =
		offset + sizeof(uint64_t) > BLOCK_BYTES ? sizeof(*remote->bytes) : BLOCK_BYTES;
	struct kept_block *block = &remote->blocks[place];
	struct pp_remote_habit *habit = remote->habit;

	if (block->avma != start || block->epoch != remote->epoch)
		*block = (struct kept_block){
			start, remote->epoch,
			pp_remote_read(remote->tid, start, remote->bytes[place], size), false
		};
	else if (block->size > 0 && block->size < size)
		block->size = pp_remote_read(remote->tid, start, remote->bytes[place], size);
	if (habit && !block->is_used && block->size > 0 && habit->count < PP_HABIT_BLOCKS)
		habit->avmas[habit->count++] = start;
	block->is_used = true;
	*view_ret = (struct pp_view){ remote->bytes[place], start, block->size };
	return block->size >= size;
}
