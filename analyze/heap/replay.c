#include "analyze/heap/replay.h"

#include "analyze/heap/history.h"
#include "format/hash.h"

/* No process has this much. The limit keeps what any file says of a block within range. */
#define MOST_BYTES 0x1p50

struct played_source {
	const struct pp_heap_source *source;
	uint32_t number;
	struct pp_heap_history history;
	uint64_t next_ns;
	GHashTable *blocks; /* struct pp_heap_block, by id; NULL unless the image runs */
	uint64_t own_bytes, counted_bytes;
};

/* A block that some process inherited. */
struct shared_block {
	GSList *holders; /* struct pp_heap_block, oldest process first */
	uint32_t heirs;	 /* that have yet to begin */
};

struct pp_heap_replay {
	const struct pp_heap_visitor *visitor;
	struct played_source *sources;
	size_t source_count;
	struct played_source *first; /* whose step is next; or NULL */
	GSequence *waiting;	     /* the others that have steps left, by their next */
	uint64_t rival_ns;	     /* the earliest step of those */
	GHashTable *shared;	     /* struct shared_block, by identity */
	struct pp_heap_moment moment;
};

GArray *pp_heap_sources(const struct pp_profile *profile)
{
	GArray *sources = g_array_new(false, false, sizeof(struct pp_heap_source));

	for (uint32_t first = 0; first < profile->threads->len;) {
		const struct pp_profile_thread *threads = pp_profile_thread(profile, first);
		const struct pp_image *image = threads->image;
		struct pp_heap_source source = { image, first, threads->process,
						 pp_image_time_of_day(image, image->last_ns) };
		const struct pp_profile_process *process =
			pp_profile_process(profile, source.process);
		bool is_chosen = false;

		for (size_t i = 0; i < image->threads->len; i++)
			is_chosen |= threads[i].is_selected;
		// The parent of a process that was killed may know that it lived on past its file.
		if (image->ending == PP_ENDING_NONE &&
		    image == process->images->pdata[process->images->len - 1])
			source.end_ns = MAX(source.end_ns, process->end_ns);
		if (is_chosen && pp_image_heap_is_seen(image))
			g_array_append_val(sources, source);
		first += image->threads->len;
	}
	return sources;
}

static uint64_t identity_of(uint64_t id, uint64_t time_ns)
{
	return pp_hash_pair(id, time_ns);
}

uint64_t pp_heap_block_identity(const struct pp_heap_block *block)
{
	return identity_of(block->id, block->time_ns);
}

struct pp_heap_amount pp_heap_block_amount(const struct pp_heap_block *block)
{
	double fraction = (double)(block->id * PP_GOLDEN_RATIO >> 32) / 0x1p32;

	return (struct pp_heap_amount){ 1, (uint64_t)(block->scale + fraction), block->bytes };
}

static struct shared_block *find_shared(const struct pp_heap_replay *replay,
					const struct pp_heap_block *block)
{
	if (g_hash_table_size(replay->shared) == 0)
		return NULL;
	return g_hash_table_lookup(replay->shared, GSIZE_TO_POINTER(pp_heap_block_identity(block)));
}

static void tell(struct pp_heap_replay *replay, struct pp_heap_block *block,
		 struct pp_heap_change change)
{
	replay->sources[block->source].own_bytes += change.own.bytes;
	replay->sources[block->source].counted_bytes += change.counted.bytes;
	replay->moment.bytes += change.counted.bytes;
	if (replay->visitor->changed)
		replay->visitor->changed(replay->visitor->context, block, change);
}

static struct pp_heap_growth all_of(const struct pp_heap_block *block, int sign)
{
	return (struct pp_heap_growth){ sign * (int64_t)block->bytes, sign };
}

static void set_counted(struct pp_heap_replay *replay, struct pp_heap_block *block, bool is_counted)
{
	if (block->is_counted == is_counted)
		return;
	block->is_counted = is_counted;
	tell(replay, block,
	     (struct pp_heap_change){ .counted = all_of(block, is_counted ? 1 : -1) });
}

static int compare_holders(const void *one, const void *other)
{
	return PP_COMPARE(((const struct pp_heap_block *)one)->source,
			  ((const struct pp_heap_block *)other)->source);
}

static uint64_t weigh(const struct pp_heap_block *block, uint64_t live_bytes)
{
	return (uint64_t)MIN(block->scale * (double)live_bytes + 0.5, MOST_BYTES);
}

static struct pp_heap_block *add_block(struct pp_heap_replay *replay, struct played_source *played)
{
	const struct pp_image *image = played->source->image;
	const struct pp_heap_event *event = &played->history.event;
	struct pp_heap_block *block = g_new(struct pp_heap_block, 1);
	double scale = pp_heap_scale(event->size, image->heap->interval_bytes);

	*block = (struct pp_heap_block){
		.id = event->block,
		.time_ns = event->time_ns,
		.scale = MIN(scale, MOST_BYTES),
		.source = played->number,
		.stack = pp_heap_stack_index(image->heap, event->stack),
		.tid = pp_heap_tid(image, event),
	};
	block->bytes = weigh(block, event->live_bytes);
	g_hash_table_insert(played->blocks, GSIZE_TO_POINTER(block->id), block);

	struct shared_block *shared = find_shared(replay, block);

	if (shared) {
		shared->heirs -= shared->heirs > 0 && pp_heap_is_inherited(image, event);
		shared->holders = g_slist_insert_sorted(shared->holders, block, compare_holders);
		if (shared->holders->next)
			set_counted(replay, shared->holders->next->data, false);
	}
	block->is_counted = !shared || shared->holders->data == block;
	tell(replay, block,
	     (struct pp_heap_change){ all_of(block, 1), all_of(block, block->is_counted),
				      event->action == PP_HEAP_ALLOCATED });
	return block;
}

/* If another process has the block or is about to, it counts for that one from now on. */
static void hand_over(struct pp_heap_replay *replay, struct pp_heap_block *block)
{
	struct shared_block *shared = find_shared(replay, block);

	if (!shared)
		return;
	shared->holders = g_slist_remove(shared->holders, block);
	if (shared->holders || shared->heirs > 0)
		set_counted(replay, block, false);
	if (shared->holders)
		set_counted(replay, shared->holders->data, true);
}

/* The caller takes it out of its table. */
static void free_block(struct pp_heap_replay *replay, struct pp_heap_block *block)
{
	hand_over(replay, block);
	tell(replay, block,
	     (struct pp_heap_change){ .own = all_of(block, -1),
				      .counted = all_of(block, -block->is_counted) });
}

static void resize_block(struct pp_heap_replay *replay, struct pp_heap_block *block,
			 uint64_t live_bytes)
{
	int64_t growth = (int64_t)weigh(block, live_bytes) - (int64_t)block->bytes;

	block->bytes += growth;
	if (growth != 0)
		tell(replay, block,
		     (struct pp_heap_change){ .own.bytes = growth,
					      .counted.bytes = block->is_counted ? growth : 0 });
}

static void play_event(struct pp_heap_replay *replay, struct played_source *played)
{
	const struct pp_heap_event *event = &played->history.event;
	void *key = GSIZE_TO_POINTER(event->block);
	struct pp_heap_block *block = g_hash_table_lookup(played->blocks, key);

	if (!block && (event->action == PP_HEAP_ALLOCATED || event->action == PP_HEAP_HELD)) {
		block = add_block(replay, played);
	} else if (block && event->action == PP_HEAP_FREED) {
		free_block(replay, block);
		g_hash_table_remove(played->blocks, key);
	} else if (block && event->action != PP_HEAP_ALLOCATED) {
		resize_block(replay, block, event->live_bytes);
	}
	if (event->action == PP_HEAP_HELD)
		block->is_held = true;
	pp_heap_history_next(&played->history);
}

static gboolean free_unless_held(G_GNUC_UNUSED void *id, void *entry, void *replay)
{
	struct pp_heap_block *block = entry;
	bool was_held = block->is_held;

	block->is_held = false;
	if (!was_held)
		free_block(replay, block);
	return !was_held;
}

static void play_restart(struct pp_heap_replay *replay, struct played_source *played)
{
	if (!played->blocks)
		played->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	pp_heap_history_next(&played->history);
	while (pp_heap_history_is_at_held(&played->history))
		play_event(replay, played);
	g_hash_table_foreach_remove(played->blocks, free_unless_held, replay);
}

static void play_end(struct pp_heap_replay *replay, struct played_source *played)
{
	const struct pp_heap_visitor *visitor = replay->visitor;
	bool is_exec = played->source->image->ending == PP_ENDING_EXEC;
	GHashTableIter blocks;
	void *block;

	if (!played->blocks)
		return;
	for (g_hash_table_iter_init(&blocks, played->blocks);
	     g_hash_table_iter_next(&blocks, NULL, &block);) {
		if (is_exec) {
			free_block(replay, block);
			continue;
		}
		hand_over(replay, block);
		if (visitor->left && ((struct pp_heap_block *)block)->is_counted)
			visitor->left(visitor->context, block);
	}
	replay->moment.bytes -= played->counted_bytes;
	g_clear_pointer(&played->blocks, g_hash_table_unref);
}

static void find_next_time(struct played_source *played)
{
	uint64_t time_ns = pp_image_time_of_day(played->source->image, played->history.time_ns);

	if (played->history.item == PP_HISTORY_END)
		time_ns = MAX(time_ns, played->source->end_ns);
	played->next_ns = MIN(time_ns, PP_FOREVER - 1);
}

static int compare_next_steps(const void *one_entry, const void *other_entry,
			      G_GNUC_UNUSED void *context)
{
	const struct played_source *one = one_entry, *other = other_entry;

	return PP_COMPARE(one->next_ns, other->next_ns) ?: PP_COMPARE(one->number, other->number);
}

static struct played_source *first_waiting(const struct pp_heap_replay *replay)
{
	return g_sequence_is_empty(replay->waiting)
		       ? NULL
		       : g_sequence_get(g_sequence_get_begin_iter(replay->waiting));
}

static void choose_first(struct pp_heap_replay *replay)
{
	replay->first = first_waiting(replay);
	if (replay->first)
		g_sequence_remove(g_sequence_get_begin_iter(replay->waiting));
	const struct played_source *rival = first_waiting(replay);

	replay->rival_ns = rival ? rival->next_ns : PP_FOREVER;
}

void pp_heap_replay_step(struct pp_heap_replay *replay)
{
	struct played_source *played = replay->first;
	struct pp_heap_moment *moment = &replay->moment;

	moment->steps++;
	moment->time_ns = MAX(moment->time_ns, played->next_ns);
	moment->source = played->number;
	moment->has_ended = played->history.item == PP_HISTORY_END;
	if (moment->has_ended)
		play_end(replay, played);
	else if (played->history.item == PP_HISTORY_RESTART)
		play_restart(replay, played);
	else
		play_event(replay, played);
	moment->own_bytes = played->own_bytes;
	find_next_time(played);
	if (!moment->has_ended && played->next_ns <= replay->rival_ns)
		return;
	if (!moment->has_ended)
		g_sequence_insert_sorted(replay->waiting, played, compare_next_steps, NULL);
	choose_first(replay);
}

static void shared_block_destroy(void *shared)
{
	g_slist_free(((struct shared_block *)shared)->holders);
	g_free(shared);
}

/* A parent may end before its child has begun, so what is inherited must be known beforehand. */
static void note_inheritance(struct pp_heap_replay *replay, const struct played_source *played)
{
	struct pp_heap_history history = played->history;

	for (pp_heap_history_next(&history); pp_heap_history_is_at_held(&history);
	     pp_heap_history_next(&history)) {
		if (!pp_heap_is_inherited(played->source->image, &history.event))
			continue;
		void *key =
			GSIZE_TO_POINTER(identity_of(history.event.block, history.event.time_ns));
		struct shared_block *shared = g_hash_table_lookup(replay->shared, key);

		if (!shared)
			g_hash_table_insert(replay->shared, key,
					    shared = g_new0(struct shared_block, 1));
		shared->heirs++;
	}
}

struct pp_heap_replay *pp_heap_replay_create(const GArray *sources,
					     const struct pp_heap_visitor *visitor)
{
	struct pp_heap_replay *replay = g_new(struct pp_heap_replay, 1);

	*replay = (struct pp_heap_replay){
		.visitor = visitor,
		.sources = g_new0(struct played_source, sources->len),
		.source_count = sources->len,
		.waiting = g_sequence_new(NULL),
		.shared = g_hash_table_new_full(NULL, NULL, NULL, shared_block_destroy),
	};
	for (uint32_t i = 0; i < sources->len; i++) {
		struct played_source *played = &replay->sources[i];

		played->source = &g_array_index(sources, struct pp_heap_source, i);
		played->number = i;
		pp_heap_history_init(&played->history, played->source->image->heap);
		find_next_time(played);
		g_sequence_insert_sorted(replay->waiting, played, compare_next_steps, NULL);
		if (sources->len > 1 && played->source->image->is_fork)
			note_inheritance(replay, played);
	}
	choose_first(replay);
	return replay;
}

void pp_heap_replay_destroy(struct pp_heap_replay *replay)
{
	for (size_t i = 0; i < replay->source_count; i++)
		g_clear_pointer(&replay->sources[i].blocks, g_hash_table_unref);
	g_free(replay->sources);
	g_sequence_free(replay->waiting);
	g_hash_table_unref(replay->shared);
	g_free(replay);
}

uint64_t pp_heap_replay_next_ns(const struct pp_heap_replay *replay)
{
	return replay->first ? replay->first->next_ns : PP_FOREVER;
}

const struct pp_heap_moment *pp_heap_replay_moment(const struct pp_heap_replay *replay)
{
	return &replay->moment;
}

void pp_heap_replay_visit(struct pp_heap_replay *replay, pp_heap_block_visit *visit, void *context)
{
	for (size_t i = 0; i < replay->source_count; i++) {
		GHashTableIter blocks;
		void *block;

		if (!replay->sources[i].blocks)
			continue;
		for (g_hash_table_iter_init(&blocks, replay->sources[i].blocks);
		     g_hash_table_iter_next(&blocks, NULL, &block);)
			if (((struct pp_heap_block *)block)->is_counted)
				visit(context, block);
	}
}
