#include "preload/signal_safe/state/task_table.h"

#include "format/stream/records.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"

/* A callback that posts itself would otherwise make a chain without end. */
enum { MAX_CHAIN = 256 };
enum { BUCKETS = 1 << 16, WORDS = 4 << 20 };

/* Its id is its place among the table's words. */
struct entry {
	uint32_t hash, next, parent;
	uint16_t chain_length, name_size;
	/* The sampler's: a bit for each sink that had been told of it, as of so many openings. */
	uint32_t openings;
	uint16_t described_in;
	char name[];
};

struct table {
	_Atomic uint32_t buckets[BUCKETS];
	_Atomic uint32_t used_words;
	uint64_t words[WORDS];
};

static struct table *_Atomic the_table;

static uint32_t openings, opened_at[PP_MAX_SINKS];

static uint64_t give_up(void)
{
	static atomic_flag has_said;

	if (!atomic_flag_test_and_set(&has_said))
		pp_note("There was no room for more kinds of task, so the rest keep their physical "
			"stacks. Name tasks by their kind, not one by one.",
			0);
	return PP_TASK_LOST;
}

static struct table *make_table(void)
{
	struct table *table = pp_map(sizeof(*table)), *other = NULL;

	if (!table)
		return the_table;
	table->used_words = 1;
	if (atomic_compare_exchange_strong(&the_table, &other, table))
		return table;
	pp_unmap(table, sizeof(*table));
	return other;
}

static struct entry *entry_at(uint32_t id)
{
	return (struct entry *)&atomic_load_explicit(&the_table, memory_order_relaxed)->words[id];
}

uint32_t pp_task_id(uint64_t handle)
{
	uint32_t id = handle, hash = handle >> 32;

	return the_table && hash >> 31 && id < WORDS && entry_at(id)->hash == hash ? id : 0;
}

static uint32_t hash_of(struct pp_bytes name, uint32_t parent)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	const uint8_t *bytes = name.data;
	uint64_t hash = (parent + 1) * odd;

	for (size_t i = 0; i < name.size; i++)
		hash = (hash << 7 | hash >> 57) + bytes[i];
	return ((hash ^ hash >> 32) * odd) >> 32 | 1U << 31;
}

static uint32_t search(uint32_t id, uint32_t hash, struct pp_bytes name, uint32_t parent)
{
	for (; id != 0; id = entry_at(id)->next) {
		const struct entry *entry = entry_at(id);

		if (entry->hash == hash && entry->parent == parent &&
		    entry->name_size == name.size &&
		    (name.size == 0 || __builtin_memcmp(entry->name, name.data, name.size) == 0))
			break;
	}
	return id;
}

static uint32_t take_words(struct table *table, size_t size)
{
	uint32_t count = (size + 7) / 8, id = table->used_words;

	do {
		if (count > WORDS - id)
			return 0;
	} while (!atomic_compare_exchange_weak(&table->used_words, &id, id + count));
	return id;
}

static uint64_t find_or_add(struct table *table, struct pp_bytes name, uint32_t parent)
{
	uint32_t hash = hash_of(name, parent);
	_Atomic uint32_t *bucket = &table->buckets[hash % BUCKETS];
	uint32_t head = *bucket, found, id = 0;

	while (!(found = search(head, hash, name, parent))) {
		if (!id && !(id = take_words(table, sizeof(struct entry) + name.size)))
			return give_up();
		*entry_at(id) = (struct entry){
			.hash = hash,
			.next = head,
			.parent = parent,
			.chain_length = parent ? entry_at(parent)->chain_length + 1 : 1,
			.name_size = name.size,
		};
		if (name.size > 0)
			__builtin_memcpy(entry_at(id)->name, name.data, name.size);
		if (atomic_compare_exchange_strong(bucket, &head, id))
			return (uint64_t)hash << 32 | id;
	}
	return (uint64_t)hash << 32 | found;
}

uint64_t pp_task_intern(struct pp_bytes name, uint64_t parent_handle)
{
	static const char elision[] = PP_TASK_ELISION;
	struct table *table = the_table ?: make_table();
	uint32_t parent = pp_task_id(parent_handle);
	unsigned length = parent ? entry_at(parent)->chain_length : 0;

	if (!table)
		return give_up();
	if (length > MAX_CHAIN)
		parent = entry_at(parent)->parent;
	else if (length == MAX_CHAIN)
		parent = pp_task_id(find_or_add(
			table, (struct pp_bytes){ elision, sizeof(elision) - 1 }, parent));
	return parent_handle && !parent ? PP_TASK_LOST : find_or_add(table, name, parent);
}

/* Whether the sink knew of the entry. From now on it does. */
static bool mark_described(struct entry *entry, const struct pp_sink *sink)
{
	for (unsigned i = 0; entry->openings != openings && i < PP_MAX_SINKS; i++) {
		if (opened_at[i] > entry->openings)
			entry->described_in &= ~(1U << i);
	}
	bool was_described = entry->described_in >> sink->index & 1;

	entry->openings = openings;
	entry->described_in |= 1U << sink->index;
	return was_described;
}

static void describe_tasks(struct pp_sink *sink, const uint64_t *frames, uint32_t count)
{
	for (uint32_t i = 0; the_table && i < count; i++) {
		if (pp_annotation_kind(frames[i]) != PP_ANNOTATION_TASK)
			continue;
		for (uint32_t id = pp_annotation_value(frames[i]);
		     id != 0 && !mark_described(entry_at(id), sink); id = entry_at(id)->parent) {
			const struct entry *entry = entry_at(id);

			pp_sink_put(sink,
				    &(struct pp_record){
					    .type = PP_RECORD_TASK,
					    .time_ns = pp_now_ns(),
					    .task = { .id = id,
						      .parent_id = entry->parent,
						      .name = { entry->name, entry->name_size } },
				    });
		}
	}
}

static void sink_opened(struct pp_sink *sink)
{
	opened_at[sink->index] = ++openings;
}

const struct pp_component pp_component_tasks = { .sink_opened = sink_opened,
						 .sink_frames = describe_tasks };
