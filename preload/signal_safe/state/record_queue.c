/*
 * A writer takes room from the current one of two arenas, and pushes its finished item on a list.
 * The sampler takes the whole list at once. The other arena then holds only items that are written
 * out, so once its last writer has left, the sampler empties it and swaps the two.
 */
#include "preload/signal_safe/state/record_queue.h"

#include <string.h>

#include "format/secrets/command_line.h"
#include "format/stream/layout.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

enum { CHUNK_SIZE = 256 << 10, MAX_MAPPED_SIZE = 1 << 30 };

struct queue_item {
	struct queue_item *older, *newer;
	bool is_inherited;	 /* from the parent, at fork */
	struct pp_record record; /* its blobs point into what follows */
	unsigned char blobs[];
};

struct queue_chunk {
	struct queue_chunk *older;
	size_t size;
	_Atomic size_t used;
};

static struct queue_arena {
	struct queue_chunk *_Atomic chunk;
	_Atomic int writers;
} arenas[2];

static _Atomic unsigned current;
static _Atomic size_t mapped_size;
static atomic_bool has_had_heap_events;
static struct queue_item *_Atomic newest;
static struct queue_item
	*_Atomic newest_taken; /* what the sampler is writing, for a forked child */

static struct queue_arena *enter_arena(void)
{
	for (;;) {
		unsigned index = current;

		arenas[index].writers++;
		if (current == index)
			return &arenas[index];
		arenas[index].writers--;
	}
}

static void free_chunk(struct queue_chunk *chunk)
{
	mapped_size -= chunk->size;
	pp_unmap(chunk, chunk->size);
}

static void *allocate(struct queue_arena *arena, size_t size)
{
	for (struct queue_chunk *chunk = arena->chunk;;) {
		size_t offset = chunk ? atomic_fetch_add(&chunk->used, size) : 0;

		if (chunk && offset + size <= chunk->size)
			return (char *)chunk + offset;
		size_t wanted = PP_MAX(sizeof(*chunk) + size, CHUNK_SIZE);
		struct queue_chunk *fresh =
			mapped_size + wanted <= MAX_MAPPED_SIZE ? pp_map(wanted) : NULL;

		if (!fresh)
			return NULL;
		mapped_size += wanted;
		*fresh = (struct queue_chunk){ chunk, wanted, sizeof(*chunk) + size };
		if (atomic_compare_exchange_strong(&arena->chunk, &chunk, fresh))
			return fresh + 1;
		free_chunk(fresh);
	}
}

/* One chunk of the usual size is kept. */
static void empty_arena(struct queue_arena *arena)
{
	struct queue_chunk *chunk = arena->chunk;

	while (chunk && (chunk->older || chunk->size > CHUNK_SIZE)) {
		arena->chunk = chunk->older;
		free_chunk(chunk);
		chunk = arena->chunk;
	}
	if (chunk)
		chunk->used = sizeof(*chunk);
}

static void fill(struct queue_item *item, const struct pp_record *record, char *const *words,
		 size_t words_size, struct pp_bytes head)
{
	unsigned char *at = item->blobs;

	item->record = *record;
	item->is_inherited = false;
	item->record.time_ns = record->time_ns ?: pp_now_ns();
	/* Another thread could have lengthened a word since it was measured. */
	for (size_t left = words_size; left > 0 && *words; words++) {
		size_t size = strlen(*words) + 1;

		size = PP_MIN(size, left);
		memcpy(at, *words, size);
		at += size;
		left -= size;
	}
	at = item->blobs + pp_mask_secrets((char *)item->blobs, at - item->blobs);
	if (head.size > 0)
		memcpy(at, head.data, head.size);
	at += head.size;
	for (size_t i = 0; i < pp_record_layout(record->type).blobs; i++) {
		struct pp_bytes blob = pp_record_blob(record, i);
		unsigned char *start = i == 0 ? item->blobs : at;

		if (blob.size > 0)
			memcpy(at, blob.data, blob.size);
		at += blob.size;
		pp_record_set_blob(&item->record, i, (struct pp_bytes){ start, at - start });
	}
}

static bool put(const struct pp_record *record, char *const *words, struct pp_bytes head)
{
	size_t words_size = 0, size = sizeof(struct queue_item) + head.size;

	for (char *const *word = words; word && *word; word++)
		words_size += strlen(*word) + 1;
	for (size_t i = 0; i < pp_record_layout(record->type).blobs; i++)
		size += PP_MIN(pp_record_blob(record, i).size, (size_t)PP_BLOCK_MAX_SIZE);
	size = (size + words_size + 7) & ~(size_t)7;
	struct queue_arena *arena = enter_arena();
	struct queue_item *item = size < PP_BLOCK_MAX_SIZE ? allocate(arena, size) : NULL;

	if (item) {
		fill(item, record, words, words_size, head);
		item->older = newest;
		while (!atomic_compare_exchange_weak(&newest, &item->older, item))
			continue;
	} else {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
	}
	arena->writers--;
	pp_wake_for_flush();
	return item;
}

bool pp_queue_put_joined(const struct pp_record *record, struct pp_bytes head)
{
	if (record->type == PP_RECORD_HEAP_EVENTS && !has_had_heap_events)
		has_had_heap_events = true;
	return put(record, NULL, head);
}

void pp_queue_put_words(const struct pp_record *record, char *const *words)
{
	if (pp_is_active())
		put(record, words, (struct pp_bytes){ 0 });
}

void pp_queue_put(const struct pp_record *record)
{
	pp_queue_put_words(record, NULL);
}

void pp_note(const char *text, int error)
{
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_NOTE,
		.note = { .error = error, .text = pp_text_bytes(text) },
	});
}

/* A child announces the modules that it meets, but not those in its parent's heap samples. */
static bool concerns_child(uint32_t type)
{
	if (type == PP_RECORD_MODULE || type == PP_RECORD_MODULE_UNLOAD)
		return has_had_heap_events;
	return type == PP_RECORD_HEAP_EVENTS ||
	       (type >= PP_RECORD_CODE_LOAD && type <= PP_RECORD_RUNTIME);
}

static void hand_over(const struct queue_item *item, void (*take)(const struct pp_record *record))
{
	if (!item->is_inherited || concerns_child(item->record.type))
		take(&item->record);
}

void pp_queue_drain(void (*take)(const struct pp_record *record))
{
	unsigned idle = !current;
	/* Read before the list is taken, so that the list has all items of that arena. */
	bool is_quiet = arenas[idle].writers == 0;
	struct queue_item *item = newest, *oldest = NULL;

	do
		newest_taken = item;
	while (!atomic_compare_exchange_weak(&newest, &item, NULL));
	for (; item; item = item->older) {
		item->newer = oldest;
		oldest = item;
	}
	for (item = oldest; item; item = item->newer)
		hand_over(item, take);
	newest_taken = NULL;
	if (is_quiet) {
		empty_arena(&arenas[idle]);
		current = idle;
	}
}

/*
 * The parent's sampler may have been writing a list that it had taken. The child cannot know how
 * far that got, so it joins that list behind the current one, unless it is still a part of it, and
 * writes both. The threads that were inside an arena do not exist here.
 */
static void after_fork(void)
{
	struct queue_item *taken = newest_taken, *list = newest;

	newest = list ? list : taken;
	for (struct queue_item *item = newest; item; item = item->older) {
		item->is_inherited = true;
		if (item == taken)
			taken = NULL;
		if (!item->older)
			item->older = taken;
	}
	newest_taken = NULL;
	arenas[0].writers = arenas[1].writers = 0;
}

const struct pp_component pp_component_queue = { .after_fork = after_fork };
