#include "preload/sampler/heap/stacks.h"

#include <string.h>

#include "format/stream/encode.h"
#include "preload/blocking/heap/table_memory.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"
#include "unwind/memory/range_map.h"

enum { LEAST_SWEEP_BYTES = 8 << 20 };

/* After so many stacks, one shares no frames. Damage to a record then spreads no further. */
enum { LONGEST_CHAIN = 64 };

struct pp_kept_stack {
	uint64_t id, users;
	pp_sink_set_t sent_to;
	uint32_t depth;
	uint16_t flags;
	uint8_t stop;
	uint64_t frames[];
};

static struct pp_range_map stacks; /* each at its hash, or at the next free number */
static uint64_t last_id;
static size_t added_bytes, kept_bytes; /* since the latest sweep, and at it */

/* The stack that was last written, to any sink, and how many have been since the last whole one. */
static const struct pp_kept_stack *latest;
static uint32_t chain_length;

static void sweep(void)
{
	latest = NULL;
	added_bytes = kept_bytes = 0;
	for (struct pp_range range = { 0 }; pp_range_map_next(&stacks, range.end_avma, &range);) {
		if (((const struct pp_kept_stack *)range.data)->users > 0)
			kept_bytes += range.size;
		else
			pp_range_map_remove(&stacks, range.start_avma);
	}
}

static uint64_t hash_of(const struct pp_heap_sample *sample)
{
	const uint64_t *frames = sample->frames.data;
	uint64_t hash = pp_hash_pair(sample->change.stop, sample->change.flags);

	for (size_t i = 0; i < sample->frames.size / sizeof(*frames); i++)
		hash = pp_hash_pair(hash, frames[i]);
	return hash >> 1;
}

static bool is_stack_of(const struct pp_kept_stack *stack, const struct pp_heap_sample *sample)
{
	return stack->depth * sizeof(uint64_t) == sample->frames.size &&
	       stack->stop == sample->change.stop && stack->flags == sample->change.flags &&
	       memcmp(stack->frames, sample->frames.data, sample->frames.size) == 0;
}

static void announce_modules(const struct pp_kept_stack *stack)
{
	struct pp_target target = pp_modules_target();
	struct pp_object object;

	for (uint32_t i = 0; i < stack->depth; i++) {
		if (pp_modules_is_permanent(stack->frames[i]))
			target.find_object(target.context, stack->frames[i], &object);
	}
}

static struct pp_kept_stack *add(uint64_t key, const struct pp_heap_sample *sample)
{
	size_t size = sizeof(struct pp_kept_stack) + sample->frames.size;

	if (added_bytes > PP_MAX(kept_bytes, (size_t)LEAST_SWEEP_BYTES))
		sweep();
	struct pp_kept_stack *stack = pp_range_map_reserve(&stacks, size, pp_heap_table_memory);

	if (!stack)
		return NULL;
	*stack = (struct pp_kept_stack){ .id = ++last_id,
					 .users = 1,
					 .depth = sample->frames.size / sizeof(uint64_t),
					 .flags = sample->change.flags,
					 .stop = sample->change.stop };
	memcpy(stack->frames, sample->frames.data, sample->frames.size);
	added_bytes += size;
	if (sample->change.is_early)
		announce_modules(stack);
	return pp_range_map_insert(&stacks, key, key + 1, stack, pp_heap_table_memory) ? stack
										       : NULL;
}

struct pp_kept_stack *pp_kept_stack_acquire(const struct pp_heap_sample *sample)
{
	uint64_t key = hash_of(sample);

	for (struct pp_range range; pp_range_map_find(&stacks, key, &range); key++) {
		struct pp_kept_stack *stack = range.data;

		if (is_stack_of(stack, sample)) {
			stack->users++;
			return stack;
		}
	}
	return add(key, sample);
}

void pp_kept_stack_release(struct pp_kept_stack *stack)
{
	stack->users--;
}

uint64_t pp_kept_stack_id(const struct pp_kept_stack *stack)
{
	return stack->id;
}

/* How many outer frames the sink can take from the latest stack. */
static uint32_t shared_frames(const struct pp_kept_stack *stack, const struct pp_sink *sink)
{
	uint32_t shared = 0;

	if (!latest || !pp_sink_set_has(latest->sent_to, sink->index) ||
	    chain_length >= LONGEST_CHAIN)
		return 0;
	while (shared < PP_MIN(stack->depth, latest->depth) &&
	       stack->frames[shared] == latest->frames[shared])
		shared++;
	return shared;
}

void pp_kept_stack_send(struct pp_kept_stack *stack, struct pp_sink *sink)
{
	static uint8_t encoded[PP_STACK_MAX_FRAMES * PP_ULEB_MAX_SIZE];

	if (pp_sink_set_has(stack->sent_to, sink->index))
		return;
	uint32_t shared = shared_frames(stack, sink);
	uint8_t *end = pp_heap_put_frames(encoded, stack->frames, shared, stack->depth);

	PP_COMPONENTS_CALL(sink_frames, sink, stack->frames + shared, stack->depth - shared);
	pp_sink_put(sink,
		    &(struct pp_record){ .type = PP_RECORD_HEAP_STACK,
					 .heap_stack = { .id = stack->id,
							 .base = shared > 0 ? latest->id : 0,
							 .shared = shared,
							 .stop = stack->stop,
							 .flags = stack->flags,
							 .frames = { encoded, end - encoded } } });
	pp_sink_set_add(&stack->sent_to, sink->index);
	chain_length = shared > 0 ? chain_length + 1 : 0;
	latest = stack;
}

void pp_kept_stacks_after_fork(void)
{
	pp_range_map_after_fork(&stacks);
}
