#include "interpreters/base/function_table.h"

/* Entries lie in chunks that are mapped as needed. An id is an entry's place among their words. */
enum { CHUNK_WORDS = 1 << 16, ID_BITS = 24 };
enum { BUCKET_BITS = 14, KEY_BITS = 13 };

/* Longer texts are cut, so that any entry fits a chunk. */
static const uint32_t max_lengths[PP_FUNCTION_TEXTS] = { 1 << 10, 4 << 10, 1 << 10, 384 << 10 };

struct function_entry {
	uint64_t sent_to, hash;
	uint32_t next; /* in its bucket */
	uint32_t first_line;
	uint32_t sizes[PP_FUNCTION_TEXTS];
	uint8_t runtime, line_format;
	uint8_t texts[];
};

struct function_index {
	_Atomic uint32_t buckets[1 << BUCKET_BITS]; /* by the hash of an entry's contents */
	_Atomic uint64_t keys[1 << KEY_BITS];	    /* a cache: a key's high bits, above an id */
};

static void *map_once(const struct pp_function_table *table, void *_Atomic *place, size_t size)
{
	void *other = *place, *memory = other ? NULL : table->owner->map(size);

	if (!memory)
		return *place;
	if (atomic_compare_exchange_strong(place, &other, memory))
		return memory;
	table->owner->unmap(memory, size);
	return other;
}

static struct function_entry *entry_of(const struct pp_function_table *table, uint32_t id)
{
	return (struct function_entry *)((uint64_t *)table->chunks[id / CHUNK_WORDS] +
					 id % CHUNK_WORDS);
}

/* The id of room for an entry, or 0. */
static uint32_t allocate(struct pp_function_table *table, size_t size)
{
	uint32_t count = (size + 7) / 8, used = table->used_words, id;

	do {
		uint32_t first = used ?: 1, left = CHUNK_WORDS - first % CHUNK_WORDS;

		id = count <= left ? first : first + left;
		if (id >= PP_FUNCTION_CHUNKS * CHUNK_WORDS ||
		    !map_once(table, &table->chunks[id / CHUNK_WORDS],
			      CHUNK_WORDS * sizeof(uint64_t)))
			return 0;
	} while (!atomic_compare_exchange_weak(&table->used_words, &used, id + count));
	return id;
}

static size_t size_in_target(struct pp_target_text text)
{
	return (size_t)text.length * (text.char_size ?: 1);
}

bool pp_target_text_hash(struct pp_memory *memory, struct pp_target_text text, uint64_t *hash)
{
	size_t size = size_in_target(text);

	*hash = pp_hash_pair(*hash, size << 3 | text.char_size);
	for (size_t at = 0; at < size;) {
		uint64_t words[8] = { 0 };
		size_t part = PP_MIN(size - at, sizeof(words));

		if (pp_memory_copy(memory, text.avma + at, words, part) != part)
			return false;
		for (size_t i = 0; i * sizeof(*words) < part; i++)
			*hash = pp_hash_pair(*hash, words[i]);
		at += part;
	}
	return true;
}

/* At most one byte more than the code point took in the target. */
static uint8_t *put_utf8(uint8_t *out, uint32_t point)
{
	/* In a file name that is not UTF-8, these surrogates stand for the bytes 0x80 to 0xff. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*out++ = (uint8_t)point;
		return out;
	}
	unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	*out++ = (uint8_t)(0xff80 >> more | point >> 6 * more);
	while (more-- > 0)
		*out++ = 0x80 | (point >> 6 * more & 0x3f);
	return out;
}

/* Returns the end, or NULL. */
static uint8_t *copy_text(struct pp_memory *memory, struct pp_target_text text, uint8_t *out)
{
	if (text.char_size == 0)
		return pp_memory_copy(memory, text.avma, out, text.length) == text.length
			       ? out + text.length
			       : NULL;
	for (uint64_t i = 0; i < text.length; i++) {
		uint32_t point = 0;

		if (pp_memory_copy(memory, text.avma + i * text.char_size, &point,
				   text.char_size) != text.char_size)
			return NULL;
		out = put_utf8(out, point);
	}
	return out;
}

static uint32_t give_up(struct pp_function_table *table)
{
	if (!atomic_exchange(&table->has_said_full, true))
		pp_owner_note(table->owner,
			      "there was no room for the names of more interpreted functions");
	return 0;
}

/* A new entry, which is in no bucket yet. */
static uint32_t copy(struct pp_function_table *table, struct pp_memory *memory,
		     const struct pp_target_function *function)
{
	size_t size = sizeof(struct function_entry);

	for (size_t i = 0; i < PP_FUNCTION_TEXTS; i++)
		size += (size_t)function->texts[i].length * (function->texts[i].char_size + 1);
	uint32_t id = allocate(table, size);

	if (!id)
		return give_up(table);
	struct function_entry *entry = entry_of(table, id);
	uint8_t *at = entry->texts;

	entry->runtime = function->runtime;
	entry->line_format = function->line_format;
	entry->first_line = function->first_line;
	for (size_t i = 0; i < PP_FUNCTION_TEXTS; i++) {
		uint8_t *end = copy_text(memory, function->texts[i], at);

		if (!end)
			return 0;
		entry->sizes[i] = end - at;
		at = end;
	}
	return id;
}

static uint32_t search(const struct pp_function_table *table, uint32_t id, uint64_t hash)
{
	while (id != 0 && entry_of(table, id)->hash != hash)
		id = entry_of(table, id)->next;
	return id;
}

static uint32_t find_or_copy(struct pp_function_table *table, struct pp_memory *memory,
			     const struct pp_target_function *function, uint64_t hash)
{
	struct function_index *index = table->index;
	_Atomic uint32_t *bucket = &index->buckets[hash >> (64 - BUCKET_BITS)];
	uint32_t head = *bucket, found, id = 0;

	while (!(found = search(table, head, hash))) {
		if (!id && !(id = copy(table, memory, function)))
			return 0;
		entry_of(table, id)->hash = hash;
		entry_of(table, id)->next = head;
		if (atomic_compare_exchange_strong(bucket, &head, id))
			return id;
	}
	return found;
}

static _Atomic uint64_t *place_of_key(struct function_index *index, uint64_t key)
{
	return &index->keys[key * PP_GOLDEN_RATIO >> (64 - KEY_BITS)];
}

uint32_t pp_function_find(struct pp_function_table *table, struct pp_memory *memory,
			  const struct pp_target_function *function)
{
	struct function_index *index = map_once(table, &table->index, sizeof(*index));
	struct pp_target_function cut = *function;
	uint64_t hash = pp_hash_pair(cut.first_line, cut.runtime << 8 | cut.line_format);

	if (!index)
		return give_up(table);
	for (size_t i = 0; i < PP_FUNCTION_TEXTS; i++) {
		cut.texts[i].length = PP_MIN(cut.texts[i].length, max_lengths[i]);
		if (!pp_target_text_hash(memory, cut.texts[i], &hash))
			return 0;
	}
	return find_or_copy(table, memory, &cut, hash);
}

uint32_t pp_function_intern(struct pp_function_table *table, struct pp_memory *memory,
			    const struct pp_target_function *function, uint64_t key)
{
	uint32_t id = pp_function_find(table, memory, function);

	if (id)
		*place_of_key(table->index, key) = key >> ID_BITS << ID_BITS | id;
	return id;
}

uint32_t pp_function_recall(const struct pp_function_table *table, uint64_t key)
{
	struct function_index *index = table->index;
	uint64_t known = index ? *place_of_key(index, key) : 0;

	return (known ^ key) >> ID_BITS == 0 ? known % (1 << ID_BITS) : 0;
}

struct pp_record pp_function_record_of(const struct pp_function_table *table, uint32_t id)
{
	const struct function_entry *entry = entry_of(table, id);
	struct pp_bytes texts[PP_FUNCTION_TEXTS];
	const uint8_t *at = entry->texts;

	for (size_t i = 0; i < PP_FUNCTION_TEXTS; at += entry->sizes[i++])
		texts[i] = (struct pp_bytes){ at, entry->sizes[i] };
	return (struct pp_record){ .type = PP_RECORD_FUNCTION,
				   .function = { id, entry->runtime, entry->first_line,
						 entry->line_format, texts[PP_TEXT_NAME],
						 texts[PP_TEXT_FILE], texts[PP_TEXT_MODULE],
						 texts[PP_TEXT_LINES] } };
}

uint64_t *pp_function_sent_to(const struct pp_function_table *table, uint32_t id)
{
	return &entry_of(table, id)->sent_to;
}

void pp_function_table_release(struct pp_function_table *table)
{
	if (table->index)
		table->owner->unmap(table->index, sizeof(struct function_index));
	for (size_t i = 0; i < PP_FUNCTION_CHUNKS && table->chunks[i]; i++)
		table->owner->unmap(table->chunks[i], CHUNK_WORDS * sizeof(uint64_t));
}
