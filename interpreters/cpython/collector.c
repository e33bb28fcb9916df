#include "interpreters/cpython/collector.h"

/*
 * Offsets from `generations`, the array in struct _gc_runtime_state. After it come `generation0`
 * (up to 3.13), `permanent_generation`, `generation_stats` and `collecting`.
 */
enum {
	GENERATION_SIZE = 24,
	GENERATION_COUNT = 20,
	AFTER_GENERATIONS = PP_GENERATIONS * GENERATION_SIZE,
	STATS_SIZE = 24,
	MAX_SEARCH_BYTES = 4096,
};

/* From 3.15 on, `generation_stats` points to a ring of entries for each generation. */
enum { RING_ENTRY_SIZE = 64, RING_ENTRY_COLLECTIONS = 16, YOUNG_ENTRIES = 11, OLD_ENTRIES = 3 };

struct collector_state {
	uint64_t finished[PP_GENERATIONS];
	bool is_collecting;
};

/* Up to 3.12 the array is known by `generation0`, which points to its start. */
static uint32_t find_generations(struct pp_memory *memory, uint64_t owner)
{
	for (uint32_t offset = sizeof(uint64_t); offset < MAX_SEARCH_BYTES;
	     offset += sizeof(uint64_t)) {
		if (pp_word_at(memory, owner + offset + AFTER_GENERATIONS) == owner + offset)
			return offset;
	}
	return 0;
}

static bool read_rings(struct pp_memory *memory, const struct pp_cpython_layout *layout,
		       uint64_t ring, struct collector_state *state_ret)
{
	for (unsigned i = 0; i < PP_GENERATIONS; i++) {
		uint64_t entries = layout->header_extra ? 1 : i == 0 ? YOUNG_ENTRIES : OLD_ENTRIES;

		/* The index moves before its entry is filled in, so take the highest. */
		for (uint64_t at = 0; at < entries; at++, ring += RING_ENTRY_SIZE) {
			uint64_t count;

			if (!pp_memory_word(memory, ring + RING_ENTRY_COLLECTIONS, &count))
				return false;
			state_ret->finished[i] = PP_MAX(state_ret->finished[i], count);
		}
		ring += sizeof(uint64_t);
	}
	return true;
}

static bool read_state(struct pp_memory *memory, const struct pp_cpython_layout *layout,
		       uint64_t generations, struct collector_state *state_ret)
{
	uint64_t stats = generations + AFTER_GENERATIONS + GENERATION_SIZE +
			 (layout->minor <= 13 ? sizeof(uint64_t) : 0);
	bool has_rings = layout->minor >= 15;
	uint64_t flag;

	if (!pp_memory_word(memory,
			    stats + (has_rings ? sizeof(uint64_t) : PP_GENERATIONS * STATS_SIZE),
			    &flag) ||
	    (uint32_t)flag > 1)
		return false;
	*state_ret = (struct collector_state){ .is_collecting = (uint32_t)flag };
	if (has_rings)
		return read_rings(memory, layout, pp_word_at(memory, stats), state_ret);
	for (uint64_t i = 0; i < PP_GENERATIONS; i++)
		state_ret->finished[i] = pp_word_at(memory, stats + i * STATS_SIZE);
	return true;
}

/* A collection clears the counts of the generations that it takes, and raises that of the next. */
static uint64_t generation_under_way(struct pp_memory *memory, uint64_t generations)
{
	uint64_t older = 1;

	while (older < PP_GENERATIONS &&
	       (uint32_t)pp_word_at(memory,
				    generations + older * GENERATION_SIZE + GENERATION_COUNT) == 0)
		older++;
	return older - 1;
}

static bool is_unchanged(const struct pp_collector_watch *watch, uint64_t generations,
			 const struct collector_state *state)
{
	bool is_same = !state->is_collecting && watch->avma == generations;

	for (unsigned i = 0; i < PP_GENERATIONS; i++)
		is_same &= watch->finished[i] == state->finished[i];
	return is_same;
}

/* The time from which the watch's counts hold, or 0 if that may be before the recording. */
static uint64_t take_over(const struct pp_reader_owner *owner, struct pp_collector_watch *watch,
			  uint64_t generations, const struct collector_state *state,
			  uint64_t now_ns)
{
	uint64_t before = atomic_exchange(&watch->avma, generations);
	bool is_new = before != generations;

	/* A new interpreter may come to the place of one that has ended. */
	for (unsigned i = 0; i < PP_GENERATIONS; i++)
		is_new |= state->finished[i] < watch->finished[i];
	for (unsigned i = 0; is_new && i < PP_GENERATIONS; i++)
		watch->finished[i] = 0;
	if (before == generations)
		return PP_MIN(watch->seen_ns, now_ns);
	return before == 0 && owner->has_seen_start ? now_ns : 0;
}

static void record_change(struct pp_interpreted_process *process, struct pp_collector_watch *watch,
			  const struct pp_cpython_layout *layout, uint64_t generations,
			  struct pp_annotation *annotation)
{
	const struct pp_stream_sample *sample = annotation->sample;
	struct pp_record record = { .type = PP_RECORD_COLLECTOR, .time_ns = sample->time_ns };
	struct pp_collector_record *change = &record.collector;
	struct collector_state state;

	/* Read again, since another thread may have recorded newer counts meanwhile. */
	if (!read_state(&annotation->memory, layout, generations, &state))
		return;
	change->runtime = PP_RUNTIME_CPYTHON;
	change->id = watch - process->collectors;
	change->since_ns = take_over(&process->owner, watch, generations, &state, sample->time_ns);
	for (unsigned i = 0; i < PP_GENERATIONS; i++)
		change->finished[i] =
			state.finished[i] - atomic_exchange(&watch->finished[i], state.finished[i]);
	if (state.is_collecting) {
		change->generation =
			pp_known((int64_t)generation_under_way(&annotation->memory, generations));
		change->weight_ns = PP_MIN(sample->weight, sample->time_ns - change->since_ns);
	}
	pp_owner_put(&process->owner, &record);
}

static void observe(struct pp_interpreted_process *process, const struct pp_cpython_layout *layout,
		    uint64_t generations, struct pp_annotation *annotation)
{
	struct pp_collector_watch *watch = &process->collectors[pp_random_from(generations) %
								PP_COUNT_OF(process->collectors)];
	struct collector_state state;

	if (!read_state(&annotation->memory, layout, generations, &state))
		return;
	if (!is_unchanged(watch, generations, &state)) {
		if (atomic_exchange(&watch->writer, process->owner.pid) == process->owner.pid)
			return;
		record_change(process, watch, layout, generations, annotation);
		watch->writer = 0;
	}
	atomic_store_explicit(&watch->seen_ns, annotation->sample->time_ns, memory_order_relaxed);
}

void pp_cpython_observe_collectors(struct pp_interpreter *found, struct pp_annotation *annotation)
{
	struct pp_interpreted_process *process = found->process;
	struct pp_cpython *python = pp_cpython_of(found);
	struct pp_cpython_layout *layout = &python->layout;
	struct pp_memory *memory = &annotation->memory;
	uint64_t interpreter = pp_word_at(memory, python->runtime_avma + layout->interpreters_head);

	if (!(process->owner.settings->events & PP_EVENTS_COLLECTIONS) ||
	    annotation->sample->activity != PP_RUNNING)
		return;
	for (unsigned count = 0; interpreter && count < PP_COUNT_OF(process->collectors); count++) {
		uint64_t owner = layout->minor < 9 ? python->runtime_avma : interpreter;

		if (!layout->generations &&
		    !(layout->generations = find_generations(memory, owner)))
			return;
		observe(process, layout, owner + layout->generations, annotation);
		interpreter = owner == interpreter
				      ? pp_word_at(memory, interpreter + layout->next_interpreter)
				      : 0;
	}
}
