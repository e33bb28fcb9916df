/*
 * Playing the heaps of a profile's chosen processes through, together and in order of time. Memory
 * grows with the blocks that are live at once, and not with the events.
 *
 * A block that several of the processes hold, since a fork, is **counted** for the oldest of them
 * alone. An exec frees all blocks. At any other end of an image its blocks are **left**, but for
 * those that another process has.
 */
#ifndef PP_ANALYZE_HEAP_REPLAY_H
#define PP_ANALYZE_HEAP_REPLAY_H

#include "analyze/model/profile.h"

/* An image whose heap was sampled, of which some thread is chosen. */
struct pp_heap_source {
	const struct pp_image *image;
	uint32_t first_thread; /* the profile's number for the first of its threads */
	uint32_t process;
	uint64_t end_ns; /* by the profile's clock */
};

/* A new array of them, oldest first. */
GArray *pp_heap_sources(const struct pp_profile *profile);

/* A sampled block in one process. */
struct pp_heap_block {
	uint64_t id;
	uint64_t time_ns; /* of its allocation, by its image's clock */
	double scale;	  /* how many blocks it stands for */
	uint64_t bytes;	  /* that it stands for now */
	uint32_t source;
	uint32_t stack; /* in the `stacks` of its image's heap */
	uint32_t tid;
	uint32_t note; /* for the visitor to use; 0 at first */
	bool is_counted;
	bool is_held; /* private */
};

/* The same in every process and every file that has the block. */
uint64_t pp_heap_block_identity(const struct pp_heap_block *block);

/* So many sampled blocks stand for these blocks and bytes. */
struct pp_heap_amount {
	uint64_t samples, blocks, bytes;
};

static inline void pp_heap_amount_add(struct pp_heap_amount *sum, struct pp_heap_amount more)
{
	sum->samples += more.samples;
	sum->blocks += more.blocks;
	sum->bytes += more.bytes;
}

/* Its scale is rounded at random, so that sums have no bias and add up exactly. */
struct pp_heap_amount pp_heap_block_amount(const struct pp_heap_block *block);

struct pp_heap_growth {
	int64_t bytes;
	int samples;
};

/* What a step did to a block: to the heap of its process alone, and to what is counted. */
struct pp_heap_change {
	struct pp_heap_growth own, counted;
	bool is_allocation; /* it is new, and was not just found to be held */
};

typedef void pp_heap_block_visit(void *context, struct pp_heap_block *block);

/* Both may be NULL. */
struct pp_heap_visitor {
	void (*changed)(void *context, struct pp_heap_block *block, struct pp_heap_change change);
	pp_heap_block_visit *left;
	void *context;
};

/* What the last step led to. */
struct pp_heap_moment {
	uint64_t steps;
	uint64_t time_ns;   /* by the profile's clock */
	uint64_t bytes;	    /* that are counted, in the processes that have not ended */
	uint32_t source;    /* whose step it was */
	uint64_t own_bytes; /* of that source */
	bool has_ended;	    /* that source */
};

typedef struct pp_heap_replay pp_heap_replay;

/* Both arguments must outlive the result. */
struct pp_heap_replay *pp_heap_replay_create(const GArray *sources,
					     const struct pp_heap_visitor *visitor);
void pp_heap_replay_destroy(struct pp_heap_replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_heap_replay, pp_heap_replay_destroy)

/* The time of the next step; PP_FOREVER if there is none. */
uint64_t pp_heap_replay_next_ns(const struct pp_heap_replay *replay);

/* Take that step: an event, all that a file begins with, or the end of an image. */
void pp_heap_replay_step(struct pp_heap_replay *replay);

/* It lives as long as the replay, and changes with each step. */
const struct pp_heap_moment *pp_heap_replay_moment(const struct pp_heap_replay *replay);

/* Visit the blocks that are counted now. */
void pp_heap_replay_visit(struct pp_heap_replay *replay, pp_heap_block_visit *visit, void *context);

#endif
