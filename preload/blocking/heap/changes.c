#include "preload/blocking/heap/changes.h"

#include "preload/blocking/lock.h"
#include "preload/blocking/mailbox.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/wake.h"

/* With so much in the queue the sampler is woken, threads wait, and allocations are lost. */
enum { WAKING_BYTES = 1 << 20, WAITING_BYTES = 8 << 20, MOST_BYTES = 256 << 20 };

#define WAIT_PATIENCE_NS (2 * PP_SECOND_NS)

struct pp_heap_record pp_heap_setup;

static _Atomic uint64_t last_block;
static _Atomic int64_t waiting_bytes;
static atomic_bool is_sampler_stuck;

static int64_t queued_size(struct pp_bytes frames)
{
	return (int64_t)(sizeof(struct pp_record) + sizeof(struct pp_queued_change) + frames.size);
}

static bool put(struct pp_heap_sample *sample)
{
	const struct pp_record record = { .type = PP_RECORD_HEAP_EVENTS,
					  .heap_events.events = sample->frames };
	int64_t size = queued_size(sample->frames);

	sample->change.fork_depth = pp_process.fork_depth;
	if (!pp_queue_put_joined(&record,
				 (struct pp_bytes){ &sample->change, sizeof(sample->change) }))
		return false;
	int64_t before = atomic_fetch_add(&waiting_bytes, size);

	if (before / WAKING_BYTES < (before + size) / WAKING_BYTES)
		pp_wake_now();
	return true;
}

uint64_t pp_changes_number(struct pp_heap_sample *sample)
{
	return sample->change.event.block = ++last_block;
}

uint64_t pp_changes_last_block(void)
{
	return last_block;
}

bool pp_changes_put_allocation(struct pp_heap_sample *sample)
{
	return waiting_bytes < MOST_BYTES && put(sample);
}

void pp_changes_put_release(uint64_t block, uint64_t live_bytes)
{
	put(&(struct pp_heap_sample){
		.change.event = { .action = live_bytes > 0 ? PP_HEAP_TRIMMED : PP_HEAP_FREED,
				  .block = block,
				  .live_bytes = live_bytes } });
}

void pp_changes_count_lost(uint64_t size)
{
	pp_counter_add(PP_COUNT_LOST_HEAP_SAMPLES, 1);
	pp_counter_add(PP_COUNT_LOST_HEAP_BYTES,
		       pp_heap_rough_weight(size, pp_heap_setup.interval_bytes));
}

void pp_changes_wait_for_sampler(void)
{
	for (uint64_t waited_ns = 0;
	     waiting_bytes > WAITING_BYTES && !is_sampler_stuck && pp_mailbox_is_open();
	     waited_ns += PP_MS_NS) {
		if (waited_ns >= WAIT_PATIENCE_NS)
			is_sampler_stuck = true;
		pp_wake_now();
		pp_sleep(PP_MS_NS);
	}
}

struct pp_heap_sample pp_changes_take(const struct pp_record *record)
{
	struct pp_bytes blob = record->heap_events.events;
	const struct pp_queued_change *change = blob.data;
	struct pp_heap_sample sample = { *change, { change + 1, blob.size - sizeof(*change) } };

	sample.change.event.time_ns = record->time_ns;
	if (change->fork_depth == pp_process.fork_depth)
		waiting_bytes -= queued_size(sample.frames);
	if (is_sampler_stuck)
		is_sampler_stuck = false;
	return sample;
}

void pp_changes_after_fork(void)
{
	waiting_bytes = 0;
	is_sampler_stuck = false;
}
