/*
 * Writers take room from one of two arenas and push the finished event on a list. The sampler
 * empties the arena that is not in use once its last writer has left, and then swaps the two.
 */
#include "preload/signal_safe/state/record_queue.h"

#include <string.h>

#include "format/stream/layout.h"
#include "preload/host/start/run.h"
#include "preload/sampler/main/sampler.h"
#include "preload/signal_safe/pure/text.h"

enum { CHUNK_SIZE = 256 << 10, MAX_MAPPED_SIZE = 1 << 30 };

struct event {
	struct event *older, *newer;
	bool is_inherited;
	struct pp_record record;
	unsigned char blobs[];
};

struct chunk {
	struct chunk *older;
	size_t size;
	_Atomic size_t used;
};

static struct arena {
	struct chunk *_Atomic chunk;
	_Atomic int writers;
} arenas[2];

static _Atomic unsigned current;
static _Atomic size_t mapped_size;
static struct event *_Atomic newest;
static struct event *_Atomic newest_taken; /* what the sampler is writing, for a forked child */
static _Atomic uint64_t counts[PP_COUNTERS];

static struct arena *enter_arena(void)
{
	for (;;) {
		unsigned index = current;

		arenas[index].writers++;
		if (current == index)
			return &arenas[index];
		arenas[index].writers--;
	}
}

static void free_chunk(struct chunk *chunk)
{
	mapped_size -= chunk->size;
	pp_unmap(chunk, chunk->size);
}

static void *allocate(struct arena *arena, size_t size)
{
	for (struct chunk *chunk = arena->chunk;;) {
		size_t offset = chunk ? atomic_fetch_add(&chunk->used, size) : 0;

		if (chunk && offset + size <= chunk->size)
			return (char *)chunk + offset;
		size_t wanted = PP_MAX(sizeof(*chunk) + size, CHUNK_SIZE);
		struct chunk *fresh =
			mapped_size + wanted <= MAX_MAPPED_SIZE ? pp_map(wanted) : NULL;

		if (!fresh)
			return NULL;
		mapped_size += wanted;
		*fresh = (struct chunk){ chunk, wanted, sizeof(*chunk) + size };
		if (atomic_compare_exchange_strong(&arena->chunk, &chunk, fresh))
			return fresh + 1;
		free_chunk(fresh);
	}
}

static void empty_arena(struct arena *arena)
{
	struct chunk *chunk = arena->chunk;

	while (chunk && (chunk->older || chunk->size > CHUNK_SIZE)) {
		arena->chunk = chunk->older;
		free_chunk(chunk);
		chunk = arena->chunk;
	}
	if (chunk)
		chunk->used = sizeof(*chunk);
}

static void fill(struct event *event, const struct pp_record *record, char *const *words,
		 size_t words_size)
{
	unsigned char *at = event->blobs;

	event->record = *record;
	event->is_inherited = false;
	event->record.time_ns = record->time_ns ?: pp_now_ns();
	/* Another thread could have lengthened a word since it was measured. */
	for (size_t left = words_size; left > 0 && *words; words++) {
		size_t size = strlen(*words) + 1;

		size = PP_MIN(size, left);
		memcpy(at, *words, size);
		at += size;
		left -= size;
	}
	for (size_t i = 0; i < pp_record_layout(record->type).blobs; i++) {
		struct pp_bytes blob = pp_record_blob(record, i);
		unsigned char *start = i == 0 ? event->blobs : at;

		memcpy(at, blob.data, blob.size);
		at += blob.size;
		pp_record_set_blob(&event->record, i, (struct pp_bytes){ start, at - start });
	}
}

void pp_queue_put_words(const struct pp_record *record, char *const *words)
{
	size_t words_size = 0, size = sizeof(struct event);

	if (!pp_is_active())
		return;
	for (char *const *word = words; word && *word; word++)
		words_size += strlen(*word) + 1;
	for (size_t i = 0; i < pp_record_layout(record->type).blobs; i++)
		size += PP_MIN(pp_record_blob(record, i).size, (size_t)PP_BLOCK_MAX_SIZE);
	size = (size + words_size + 7) & ~(size_t)7;
	struct arena *arena = enter_arena();
	struct event *event = size < PP_BLOCK_MAX_SIZE ? allocate(arena, size) : NULL;

	if (event) {
		fill(event, record, words, words_size);
		event->older = newest;
		while (!atomic_compare_exchange_weak(&newest, &event->older, event))
			continue;
	} else {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
	}
	arena->writers--;
	pp_wake_for_flush();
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

void pp_counter_add(enum pp_counter counter, uint64_t amount)
{
	counts[counter] += amount;
}

static void hand_over(const struct event *event, void (*take)(const struct pp_record *record))
{
	uint32_t type = event->record.type;

	if (!event->is_inherited || (type >= PP_RECORD_CODE_LOAD && type <= PP_RECORD_RUNTIME))
		take(&event->record);
}

void pp_queue_drain(void (*take)(const struct pp_record *record))
{
	unsigned idle = !current;
	bool is_quiet = arenas[idle].writers == 0;
	struct event *event = newest, *oldest = NULL;

	do
		newest_taken = event;
	while (!atomic_compare_exchange_weak(&newest, &event, NULL));
	for (; event; event = event->older) {
		event->newer = oldest;
		oldest = event;
	}
	for (event = oldest; event; event = event->newer)
		hand_over(event, take);
	newest_taken = NULL;
	if (is_quiet) {
		empty_arena(&arenas[idle]);
		current = idle;
	}
	for (unsigned i = 0; i < PP_COUNTERS; i++) {
		if (counts[i] > 0)
			take(&(struct pp_record){
				.type = PP_RECORD_COUNT,
				.time_ns = pp_now_ns(),
				.count = { .counter = i, .amount = atomic_exchange(&counts[i], 0) },
			});
	}
}

void pp_queue_after_fork(void)
{
	struct event *taken = newest_taken, *list = newest;

	newest = list ? list : taken;
	for (struct event *event = newest; event; event = event->older) {
		event->is_inherited = true;
		taken = event == taken ? NULL : taken;
		if (!event->older)
			event->older = taken;
	}
	newest_taken = NULL;
	arenas[0].writers = arenas[1].writers = 0;
	for (unsigned i = 0; i < PP_COUNTERS; i++)
		counts[i] = 0;
}
