/*
 * What happens to the sampled blocks, on its way from the program's threads to the sampler. It goes
 * through the record queue, and so stays in order with the modules and the JIT code. A change is
 * there as a HEAP_EVENTS record, whose blob is the structure below and then the frames.
 * Context: any thread, also before the constructor, but not in our handler.
 */
#ifndef PP_PRELOAD_BLOCKING_HEAP_CHANGES_H
#define PP_PRELOAD_BLOCKING_HEAP_CHANGES_H

#include "format/stream/heap_events.h"
#include "format/stream/records.h"
#include "preload/signal_safe/state/thread.h"

/* Set once, before the first change. With an interval of 0 the heap is not wanted. */
extern struct pp_heap_record pp_heap_setup;

struct pp_queued_change {
	struct pp_heap_event event; /* but for its time and stack */
	struct pp_thread *thread;   /* the one with that id, or NULL; it may be reused by now */
	uint32_t fork_depth;	    /* of the image in which it happened */
	uint16_t flags;
	uint8_t stop;
	bool is_early; /* from before the constructor, so its modules are not announced */
};

/* A sampled allocation, and its stack. The caller counts it as lost if it is not taken. */
struct pp_heap_sample {
	struct pp_queued_change change;
	struct pp_bytes frames;
};

/* Give it the next id, which is its `change.event.block` from then on. */
uint64_t pp_changes_number(struct pp_heap_sample *sample);

/* No block has a higher id yet. */
uint64_t pp_changes_last_block(void);

/* False if the sampler is too far behind, or memory ran out. */
bool pp_changes_put_allocation(struct pp_heap_sample *sample);

/* So many bytes of the block are left; with 0 it is freed. */
void pp_changes_put_release(uint64_t block, uint64_t live_bytes);

void pp_changes_count_lost(uint64_t size);

/* With no lock held: wait while the sampler is far behind, unless it seems to be stuck. */
void pp_changes_wait_for_sampler(void);

/* For the sampler: the change in a record from the queue, which no longer counts as waiting. */
struct pp_heap_sample pp_changes_take(const struct pp_record *record);

void pp_changes_after_fork(void);

#endif
