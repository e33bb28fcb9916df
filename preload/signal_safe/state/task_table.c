#include "preload/signal_safe/state/task_table.h"

#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/record_queue.h"

/* A callback that posts itself would otherwise make a chain without end. */
enum { MAX_CHAIN = 256 };
enum { BUCKETS = 1 << 16, WORDS = 4 << 20 };

/* An entry's id is its place among the words. A handle is its hash above its id. */
struct task_table {
	_Atomic uint32_t buckets[BUCKETS];
	_Atomic uint32_t used_words;
	uint64_t words[WORDS];
};

static struct task_table *_Atomic the_table;

static uint64_t give_up(void)
{
	static atomic_flag has_said;

	if (!atomic_flag_test_and_set(&has_said))
		pp_note("There was no room for more kinds of task, so the rest keep their physical "
			"stacks. Name tasks by their kind, not one by one.",
			0);
	return PP_TASK_LOST;
}

static struct task_table *make_table(void)
{
	struct task_table *table = pp_map(sizeof(*table)), *other = NULL;

	if (!table)
		return the_table;
	table->used_words = 1;
	if (atomic_compare_exchange_strong(&the_table, &other, table))
		return table;
	pp_unmap(table, sizeof(*table));
	return other;
}

struct pp_task_entry *pp_task_entry(uint32_t id)
{
	return (struct pp_task_entry *)&atomic_load_explicit(&the_table, memory_order_relaxed)
		->words[id];
}

uint32_t pp_task_id(uint64_t handle)
{
	uint32_t id = handle, hash = handle >> 32;

	return the_table && hash >> 31 && id < WORDS && pp_task_entry(id)->hash == hash ? id : 0;
}

static uint32_t hash_of(struct pp_bytes name, uint32_t parent)
{

	const uint8_t *bytes = name.data;
	uint64_t hash = (parent + 1) * PP_GOLDEN_RATIO;

	for (size_t i = 0; i < name.size; i++)
		hash = (hash << 7 | hash >> 57) + bytes[i];
	return ((hash ^ hash >> 32) * PP_GOLDEN_RATIO) >> 32 | 1U << 31;
}

static uint32_t search(uint32_t id, uint32_t hash, struct pp_bytes name, uint32_t parent)
{
	for (; id != 0; id = pp_task_entry(id)->next) {
		const struct pp_task_entry *entry = pp_task_entry(id);

		if (entry->hash == hash && entry->parent == parent &&
		    entry->name_size == name.size &&
		    (name.size == 0 || __builtin_memcmp(entry->name, name.data, name.size) == 0))
			break;
	}
	return id;
}

static uint32_t take_words(struct task_table *table, size_t size)
{
	uint32_t count = (size + 7) / 8, id = table->used_words;

	do {
		if (count > WORDS - id)
			return 0;
	} while (!atomic_compare_exchange_weak(&table->used_words, &id, id + count));
	return id;
}

static uint64_t find_or_add(struct task_table *table, struct pp_bytes name, uint32_t parent)
{
	uint32_t hash = hash_of(name, parent);
	_Atomic uint32_t *bucket = &table->buckets[hash % BUCKETS];
	uint32_t head = *bucket, found, id = 0;

	while (!(found = search(head, hash, name, parent))) {
		if (!id && !(id = take_words(table, sizeof(struct pp_task_entry) + name.size)))
			return give_up();
		*pp_task_entry(id) = (struct pp_task_entry){
			.hash = hash,
			.next = head,
			.parent = parent,
			.chain_length = parent ? pp_task_entry(parent)->chain_length + 1 : 1,
			.name_size = name.size,
		};
		if (name.size > 0)
			__builtin_memcpy(pp_task_entry(id)->name, name.data, name.size);
		if (atomic_compare_exchange_strong(bucket, &head, id))
			return (uint64_t)hash << 32 | id;
	}
	return (uint64_t)hash << 32 | found;
}

uint64_t pp_task_intern(struct pp_bytes name, uint64_t parent_handle)
{
	static const char elision[] = PP_TASK_ELISION;
	struct task_table *table = the_table ?: make_table();
	uint32_t parent = pp_task_id(parent_handle);
	unsigned length = parent ? pp_task_entry(parent)->chain_length : 0;

	if (!table)
		return give_up();
	/* A chain that is too long ends with the elision and then its newest task alone. */
	if (length > MAX_CHAIN)
		parent = pp_task_entry(parent)->parent;
	else if (length == MAX_CHAIN)
		parent = pp_task_id(find_or_add(
			table, (struct pp_bytes){ elision, sizeof(elision) - 1 }, parent));
	return parent_handle && !parent ? PP_TASK_LOST : find_or_add(table, name, parent);
}
