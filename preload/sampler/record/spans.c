/*
 * Entries are appended to one mapping and indexed by a treap of offsets. What a forked child can
 * trust is the list alone: an entry is whole before `used` covers it, and removal is one store.
 */
#include "preload/sampler/record/spans.h"

#include "format/stream/decode.h"
#include "format/stream/encode.h"
#include "preload/signal_safe/base/sys.h"

enum { LEAST_SIZE = 64 << 10, MOST_SIZE = 1 << 30 };

struct pp_spans_area {
	_Atomic uint32_t used;
	_Atomic uint32_t is_changing; /* the treap is not to be trusted */
	uint32_t size, live_size, root;
} __attribute__((aligned(8)));

static struct pp_span_entry *at(struct pp_spans_area *area, uint32_t offset)
{
	return (struct pp_span_entry *)((char *)area + offset);
}

static uint64_t priority(const struct pp_span_entry *entry)
{
	uint64_t mixed = entry->start_avma * UINT64_C(0x9e3779b97f4a7c15);

	return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static uint32_t *toward(struct pp_span_entry *from, const struct pp_span_entry *goal)
{
	return goal->start_avma < from->start_avma ? &from->lower : &from->higher;
}

static void link_entry(struct pp_spans_area *area, uint32_t offset)
{
	struct pp_span_entry *entry = at(area, offset);
	uint32_t *place = &area->root, *lower = &entry->lower, *higher = &entry->higher;

	while (*place && priority(at(area, *place)) > priority(entry))
		place = toward(at(area, *place), entry);

	// The subtree whose place it takes is split between its two sides.
	for (uint32_t rest = *place; rest;) {
		struct pp_span_entry *next = at(area, rest);
		uint32_t **side = next->start_avma < entry->start_avma ? &lower : &higher;

		**side = rest;
		*side = toward(next, entry);
		rest = **side;
	}
	*lower = *higher = 0;
	*place = offset;
	area->live_size += entry->size;
}

static void unlink_entry(struct pp_spans_area *area, const struct pp_span_entry *entry)
{
	uint32_t *place = &area->root, lower = entry->lower, higher = entry->higher;

	while (at(area, *place) != entry)
		place = toward(at(area, *place), entry);
	while (lower && higher) {
		uint32_t *first =
			priority(at(area, lower)) > priority(at(area, higher)) ? &lower : &higher;

		*place = *first;
		place = toward(at(area, *first), entry);
		*first = *place;
	}
	*place = lower ?: higher;
	area->live_size -= entry->size;
}

/* Take in the entry that has been written at the end. */
static void append(struct pp_spans_area *area)
{
	uint32_t offset = area->used;

	area->is_changing = true;
	area->used = offset + at(area, offset)->size;
	link_entry(area, offset);
	area->is_changing = false;
}

/* A copy of `old`, which may be NULL, without what was removed and with room for `more` bytes. */
static struct pp_spans_area *compact(struct pp_spans_area *old, size_t more)
{
	size_t size = LEAST_SIZE + 2 * ((old ? old->live_size : 0) + more);
	struct pp_spans_area *area = size <= MOST_SIZE ? pp_map(size) : NULL;

	if (!area)
		return NULL;
	area->size = size;
	area->used = sizeof(*area);
	for (uint32_t offset = sizeof(*old); old && offset < old->used;
	     offset += at(old, offset)->size) {
		if (at(old, offset)->is_removed)
			continue;
		__builtin_memcpy(at(area, area->used), at(old, offset), at(old, offset)->size);
		append(area);
	}
	return area;
}

struct pp_span_entry *pp_spans_add(struct pp_spans *spans, uint64_t start_avma, uint64_t end_avma,
				   const struct pp_record *record)
{
	size_t size = (sizeof(struct pp_span_entry) + pp_stream_record_size(record) + 7) & -8UL;
	struct pp_spans_area *old = spans->area;
	struct pp_spans_area *area =
		old && size <= old->size - old->used ? old : compact(old, size);

	if (!area)
		return NULL;

	struct pp_span_entry *entry = at(area, area->used);

	*entry = (struct pp_span_entry){ start_avma, end_avma, .size = size };
	pp_stream_put_record(entry->bytes, record);
	append(area);
	spans->area = area;
	if (old && old != area)
		pp_unmap(old, old->size);
	return entry;
}

void pp_spans_remove(struct pp_spans *spans, struct pp_span_entry *entry)
{
	struct pp_spans_area *area = spans->area;

	area->is_changing = true;
	entry->is_removed = true;
	unlink_entry(area, entry);
	area->is_changing = false;
}

struct pp_span_entry *pp_spans_from(struct pp_spans *spans, uint64_t avma)
{
	struct pp_spans_area *area = spans->area;
	struct pp_span_entry *found = NULL;

	for (uint32_t offset = area ? area->root : 0; offset;) {
		struct pp_span_entry *entry = at(area, offset);

		if (entry->end_avma <= avma) {
			offset = entry->higher;
			continue;
		}
		found = entry;
		offset = entry->start_avma <= avma ? 0 : entry->lower;
	}
	return found;
}

struct pp_record pp_span_record(const struct pp_span_entry *entry)
{
	struct pp_cursor cursor =
		pp_cursor_over(entry->bytes, entry->size - offsetof(struct pp_span_entry, bytes));
	struct pp_record record;

	pp_stream_take_record(&cursor, &record);
	return record;
}

void pp_spans_after_fork(struct pp_spans *spans)
{
	struct pp_spans_area *area = spans->area;

	if (!area || !area->is_changing)
		return;
	area->root = area->live_size = 0;
	for (uint32_t offset = sizeof(*area); offset < area->used;
	     offset += at(area, offset)->size) {
		if (!at(area, offset)->is_removed)
			link_entry(area, offset);
	}
	area->is_changing = false;
}
