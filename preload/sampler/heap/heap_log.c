/*
 * Writes the heap's changes to the sinks. It keeps the live blocks as of the last change that it
 * has taken, so a sink that begins late, or has missed some, is first told the heap as it stands.
 *
 * Context: the sampler. A forked child inherits the blocks, and is given again the changes that its
 * parent's sampler was in the middle of. So taking one twice must do no harm.
 */
#include "preload/blocking/heap/changes.h"
#include "preload/blocking/heap/table_memory.h"
#include "preload/sampler/heap/resident.h"
#include "preload/sampler/heap/stacks.h"
#include "preload/sampler/heap/unloaded.h"
#include "preload/sampler/record/sinks.h"
#include "preload/sampler/record/thread_log.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread_table.h"
#include "preload/signal_safe/state/wake.h"
#include "unwind/memory/range_map.h"

/* A record stays within the size of a block that a PARITY can restore. */
enum { BATCH_SIZE = 2 << 10 };

struct held_block {
	uint64_t time_ns, size, live_bytes;
	struct pp_kept_stack *stack;
	uint32_t tid;
	bool is_mapping;
};

static struct pp_range_map held; /* each at its id */

/* The sinks that have every change since their latest HEAP record. */
static pp_sink_set_t followers;

/* For each of the others. */
static struct heap_gap {
	uint64_t lasted_until_ns;
	uint64_t lost_samples, lost_bytes;
} gaps[PP_MAX_SINKS];

/* Threads can queue their changes a little out of order, so no time is written that is earlier. */
static uint64_t latest_ns;
static uint64_t resident_due_ns;

/* The events that are not yet written. */
static struct {
	size_t size;
	struct pp_heap_coder coder;
	uint8_t bytes[BATCH_SIZE];
} batch;

static void write_batch(pp_sink_set_t sinks)
{
	const struct pp_record record = { .type = PP_RECORD_HEAP_EVENTS,
					  .time_ns = latest_ns,
					  .heap_events.events = { batch.bytes, batch.size } };

	PP_FOR_EACH_SINK(sink) {
		if (batch.size > 0 && pp_sink_set_has(sinks, sink->index))
			pp_sink_put(sink, &record);
	}
	batch.size = 0;
	batch.coder = (struct pp_heap_coder){ 0 };
}

static void add_to_batch(pp_sink_set_t sinks, const struct pp_heap_event *event)
{
	batch.size = pp_heap_put_event(batch.bytes + batch.size, &batch.coder, event) - batch.bytes;
	if (batch.size > BATCH_SIZE - PP_HEAP_EVENT_BOUND)
		write_batch(sinks);
}

static void write_losses(struct pp_sink *sink)
{
	struct heap_gap *gap = &gaps[sink->index];
	const struct pp_record samples =
		pp_counter_record(PP_COUNT_LOST_HEAP_SAMPLES, gap->lost_samples);
	const struct pp_record bytes = pp_counter_record(PP_COUNT_LOST_HEAP_BYTES, gap->lost_bytes);

	if (gap->lost_samples == 0)
		return;
	pp_sink_put(sink, &samples);
	pp_sink_put(sink, &bytes);
	gap->lost_samples = gap->lost_bytes = 0;
}

static void write_heap(struct pp_sink *sink)
{
	pp_sink_set_t just_it = 0;

	pp_sink_set_add(&just_it, sink->index);
	latest_ns = PP_MAX(latest_ns, gaps[sink->index].lasted_until_ns);
	write_losses(sink);
	pp_unloaded_send(sink);
	pp_sink_put(sink, &(struct pp_record){ .type = PP_RECORD_HEAP,
					       .time_ns = latest_ns,
					       .heap = pp_heap_setup });
	for (struct pp_range range = { 0 }; pp_range_map_next(&held, range.end_avma, &range);) {
		const struct held_block *block = range.data;

		pp_kept_stack_send(block->stack, sink);
		add_to_batch(just_it,
			     &(struct pp_heap_event){ .action = PP_HEAP_HELD,
						      .is_mapping = block->is_mapping,
						      .time_ns = block->time_ns,
						      .block = range.start_avma,
						      .size = block->size,
						      .live_bytes = block->live_bytes,
						      .stack = pp_kept_stack_id(block->stack),
						      .tid = block->tid });
	}
	write_batch(just_it);
	resident_due_ns = 0;
}

static bool takes_changes(const struct pp_sink *sink)
{
	return !sink->is_paused && !sink->is_congested;
}

static void update_followers(void)
{
	PP_FOR_EACH_SINK(sink) {
		bool follows = takes_changes(sink);

		if (follows == pp_sink_set_has(followers, sink->index))
			continue;
		write_batch(followers);
		if (follows) {
			write_heap(sink);
			pp_sink_set_add(&followers, sink->index);
		} else {
			pp_sink_set_remove(&followers, sink->index);
		}
	}
}

/* Returns its stack; or NULL if it is held already, or is lost. */
static struct pp_kept_stack *hold(const struct pp_heap_sample *sample)
{
	const struct pp_heap_event *event = &sample->change.event;
	struct pp_range range;

	if (sample->change.fork_depth != pp_process.fork_depth &&
	    pp_range_map_find(&held, event->block, &range))
		return NULL;
	const struct held_block block = { event->time_ns, event->size,
					  event->size,	  pp_kept_stack_acquire(sample),
					  event->tid,	  event->is_mapping };

	if (block.stack && pp_range_map_put(&held, event->block, event->block + 1, &block,
					    sizeof(block), pp_heap_table_memory))
		return block.stack;
	if (block.stack)
		pp_kept_stack_release(block.stack);
	pp_changes_count_lost(event->size);
	return NULL;
}

/* False if the block is not held. */
static bool release(const struct pp_heap_event *event)
{
	struct pp_range range;

	if (!pp_range_map_find(&held, event->block, &range))
		return false;
	struct held_block *block = range.data;
	struct pp_kept_stack *stack = block->stack;

	block->live_bytes = event->live_bytes;
	if (event->action == PP_HEAP_FREED) {
		pp_range_map_remove(&held, event->block);
		pp_kept_stack_release(stack);
	}
	return true;
}

/* Give each follower what the allocation's event refers to. */
static void prepare_sinks(const struct pp_queued_change *change, struct pp_kept_stack *stack)
{
	struct pp_thread *thread = change->thread;
	bool has_thread = thread && thread->tid == change->event.tid && pp_thread_track(thread);

	if (has_thread)
		pp_log_name(thread, latest_ns);
	PP_FOR_EACH_SINK(sink) {
		if (pp_sink_set_has(followers, sink->index)) {
			if (has_thread)
				pp_log_introduce(thread, sink);
			pp_kept_stack_send(stack, sink);
		} else if (!sink->is_paused) {
			gaps[sink->index].lost_samples++;
			gaps[sink->index].lost_bytes += pp_heap_rough_weight(
				change->event.size, pp_heap_setup.interval_bytes);
		}
	}
}

static void take_change(struct pp_heap_sample sample)
{
	struct pp_heap_event *event = &sample.change.event;
	bool is_own = sample.change.fork_depth == pp_process.fork_depth;

	if (is_own) {
		update_followers();
		event->time_ns = latest_ns = PP_MAX(latest_ns, event->time_ns);
	}
	struct pp_kept_stack *stack = event->action == PP_HEAP_ALLOCATED ? hold(&sample) : NULL;
	bool has_happened = event->action == PP_HEAP_ALLOCATED ? stack != NULL : release(event);

	if (!is_own || !has_happened)
		return;
	if (stack) {
		event->stack = pp_kept_stack_id(stack);
		prepare_sinks(&sample.change, stack);
	}
	add_to_batch(followers, event);
}

static void observe(const struct pp_record *record)
{
	if (record->type == PP_RECORD_HEAP_EVENTS)
		take_change(pp_changes_take(record));
	else if (record->type == PP_RECORD_MODULE_UNLOAD && pp_heap_setup.interval_bytes > 0)
		pp_unloaded_keep(record);
}

static void queue_drained(void)
{
	uint64_t now_ns = pp_now_ns();
	bool has_followers = false;

	if (pp_heap_setup.interval_bytes == 0)
		return;
	update_followers();
	write_batch(followers);
	PP_FOR_EACH_SINK(sink) {
		if (pp_sink_set_has(followers, sink->index))
			has_followers = true;
		else
			gaps[sink->index].lasted_until_ns = now_ns;
	}
	if (!has_followers || now_ns < resident_due_ns)
		return;
	/* Less than the interval of the rounds, so that each of those has one. */
	resident_due_ns = now_ns + PP_FLUSH_INTERVAL_NS / 2;
	pp_resident_write(followers);
}

static void sink_opened(struct pp_sink *sink)
{
	gaps[sink->index] = (struct heap_gap){ .lasted_until_ns = pp_now_ns() };
}

static void sink_closing(struct pp_sink *sink)
{
	if (pp_heap_setup.interval_bytes == 0)
		return;
	/* A capture that ends while it is behind must not end with blocks that are freed. */
	if (!sink->is_paused && !pp_sink_set_has(followers, sink->index))
		write_heap(sink);
	write_losses(sink);
	pp_resident_write(followers);
}

static void after_fork(void)
{
	followers = 0;
	batch.size = 0;
	batch.coder = (struct pp_heap_coder){ 0 };
	pp_range_map_after_fork(&held);
	pp_kept_stacks_after_fork();
	pp_unloaded_after_fork();
}

const struct pp_component pp_component_heap_log = {
	.sampler_after_fork = after_fork,
	.observe = observe,
	.queue_drained = queue_drained,
	.sink_opened = sink_opened,
	.sink_closing = sink_closing,
};
