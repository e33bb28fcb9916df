#include "preload/sampler/runtimes/jit_list.h"

#include <string.h>

#include "format/hash.h"
#include "preload/sampler/runtimes/jit_object.h"
#include "preload/signal_safe/base/memory.h"

/* The payload of `entries`, at the entry's address. That of `functions` is the object's number. */
struct known_object {
	uint64_t avma, size, hash;
	uint64_t number;
	uint64_t start_avma, end_avma; /* of its code */
	uint64_t look;		       /* the latest that met it */
};

struct list_look {
	struct pp_jit_list *list;
	uint64_t now_ns;
	struct known_object *loading;
	bool has_news;
	bool has_replaced; /* some code, by other code */
};

static void unload(struct pp_jit_list *list, uint64_t avma, uint64_t time_ns)
{
	pp_range_map_remove(&list->functions, avma);
	list->describe(&(struct pp_record){
		.type = PP_RECORD_CODE_UNLOAD, .time_ns = time_ns, .code.avma = avma });
}

static uint64_t owner_of(const struct pp_range *function)
{
	return *(const uint64_t *)function->data;
}

/*
 * New code came at some time since the last look. If it has taken the place of other code, nobody
 * can say which of them a sample of that time was in, so such a sample gets neither name.
 */
static void load_function(const struct pp_jit_function *function, void *context)
{
	struct list_look *look = context;
	struct pp_jit_list *list = look->list;
	struct known_object *object = look->loading;
	uint64_t end_avma = function->avma + function->size;
	struct pp_record record = {
		.type = PP_RECORD_CODE_LOAD,
		.code = { .avma = function->avma,
			  .size = function->size,
			  .runtime = PP_RUNTIME_GDB_JIT,
			  .name = function->name,
			  .unwinding = function->unwinding },
	};

	for (struct pp_range old; pp_range_map_next(&list->functions, function->avma, &old) &&
				  old.start_avma < end_avma;) {
		if (owner_of(&old) == object->number) // a second name
			return;
		unload(list, old.start_avma, list->seen_ns ? list->seen_ns + 2 : look->now_ns);
		look->has_replaced = true;
	}
	record.time_ns = list->seen_ns && !look->has_replaced ? list->seen_ns + 1 : look->now_ns;
	record.code.flags = !list->seen_ns && !look->has_replaced ? PP_CODE_TIME_IS_LATE : 0;
	uint64_t *owner = pp_range_map_reserve(&list->functions, sizeof(*owner), pp_map);

	if (!owner)
		return;
	*owner = object->number;
	if (!pp_range_map_insert(&list->functions, function->avma, end_avma, owner, pp_map))
		return;
	object->start_avma = PP_MIN(object->start_avma, function->avma);
	object->end_avma = PP_MAX(object->end_avma, end_avma);
	list->describe(&record);
}

static void unload_object(const struct list_look *look, const struct known_object *object)
{
	for (struct pp_range function = { .end_avma = object->start_avma };
	     pp_range_map_next(&look->list->functions, function.end_avma, &function) &&
	     function.start_avma < object->end_avma;) {
		if (owner_of(&function) == object->number)
			unload(look->list, function.start_avma, look->now_ns);
	}
}

static struct known_object *known_at(const struct pp_jit_list *list, uint64_t entry_avma)
{
	struct pp_range range;

	return pp_range_map_find(&list->entries, entry_avma, &range) ? range.data : NULL;
}

/* Does the entry still have this object, and does what comes before it still point to it? */
static bool is_linked(const struct pp_jit_list *list, uint64_t entry_avma, uint64_t object_avma)
{
	struct pp_jit_entry entry;
	uint64_t link;

	return list->copy(entry_avma, &entry, sizeof(entry)) && entry.object_avma == object_avma &&
	       list->copy(entry.previous_avma
				  ?: list->descriptor_avma +
					     offsetof(struct pp_jit_descriptor, first_avma),
			  &link, sizeof(link)) &&
	       link == entry_avma;
}

/* `words` is padded with zeros. */
static uint64_t hash_of(const uint64_t *words, size_t size)
{
	uint64_t hash = size;

	for (size_t i = 0; i * sizeof(*words) < size; i++)
		hash = pp_hash_pair(hash, words[i]);
	return hash;
}

/* `copy` is NULL if the object could not be copied. */
static void load_object(struct list_look *look, uint64_t entry_avma, struct known_object object,
			const void *copy, void *room)
{
	struct pp_jit_list *list = look->list;
	const struct known_object *known = known_at(list, entry_avma);
	struct known_object old = known ? *known : (struct known_object){ 0 };
	struct known_object *kept = pp_range_map_reserve(&list->entries, sizeof(*kept), pp_map);

	if (!kept)
		return;
	*kept = object;
	kept->number = ++list->object_count;
	kept->start_avma = UINT64_MAX;
	kept->look = list->look_count;
	if (pp_range_map_insert(&list->entries, entry_avma, entry_avma + 1, kept, pp_map)) {
		look->loading = kept;
		list->unread_objects +=
			!copy || !pp_jit_object_visit((struct pp_bytes){ copy, object.size }, room,
						      load_function, look);
	}
	unload_object(look, &old);
	look->has_news = true;
}

enum entry_state { ENTRY_IS_OLD, ENTRY_IS_NEW, ENTRY_IS_GONE };

/* malloc gives a new entry and its object the addresses of old ones, so the bytes have to tell. */
static enum entry_state examine(struct list_look *look, uint64_t entry_avma,
				const struct pp_jit_entry *entry)
{
	struct known_object object = { .avma = entry->object_avma, .size = entry->object_size };
	struct known_object *known = known_at(look->list, entry_avma);
	size_t size = object.size <= PP_JIT_MAX_OBJECT_SIZE ? object.size : 0;
	size_t room_offset = (size + 7) & ~(size_t)7,
	       whole = room_offset + pp_jit_object_room(size);
	uint8_t *copy = size > 0 ? pp_map(whole) : NULL;
	enum entry_state state = ENTRY_IS_GONE;
	bool is_copied = copy && look->list->copy(object.avma, copy, size);

	if (is_linked(look->list, entry_avma, object.avma)) {
		object.hash = is_copied ? hash_of((const uint64_t *)copy, size) : 0;
		state = known && known->avma == object.avma && known->size == object.size &&
					known->hash == object.hash
				? ENTRY_IS_OLD
				: ENTRY_IS_NEW;
	}
	if (state == ENTRY_IS_NEW)
		load_object(look, entry_avma, object, is_copied ? copy : NULL,
			    is_copied ? copy + room_offset : NULL);
	if (copy)
		pp_unmap(copy, whole);
	return state;
}

enum walk_end { WALK_WHOLE, WALK_TORN, WALK_NEEDLESS };

/*
 * JITs put new entries first. So once an entry is as it was, those after it are known by their
 * addresses alone. Since each must point back to the one before, no walk goes in a circle.
 */
static enum walk_end walk(struct list_look *look, const struct pp_jit_descriptor *descriptor)
{
	struct pp_jit_list *list = look->list;
	bool is_same = list->is_settled && list->look_count % PP_JIT_LOOKS_PER_WALK != 0 &&
		       memcmp(descriptor, &list->seen, sizeof(*descriptor)) == 0;
	bool has_met_old = false;
	struct pp_jit_entry entry;

	for (uint64_t avma = descriptor->first_avma, previous_avma = 0; avma;
	     previous_avma = avma, avma = entry.next_avma) {
		struct known_object *known = known_at(list, avma);

		if (!list->copy(avma, &entry, sizeof(entry)) ||
		    entry.previous_avma != previous_avma ||
		    (known && known->look == list->look_count))
			return WALK_TORN;
		enum entry_state state = has_met_old && known && known->avma == entry.object_avma &&
							 known->size == entry.object_size
						 ? ENTRY_IS_OLD
						 : examine(look, avma, &entry);

		if (state == ENTRY_IS_GONE)
			return WALK_TORN;
		if (state == ENTRY_IS_NEW)
			continue;
		if (is_same && !look->has_news)
			return WALK_NEEDLESS;
		known->look = list->look_count;
		// What a torn walk has loaded says nothing of the entries that it did not reach.
		has_met_old |= known->number <= list->settled_count;
	}
	return WALK_WHOLE;
}

/* Returns whether none was missing. A walk can miss an entry that is there, so each is asked. */
static bool unload_missing(const struct list_look *look, bool has_descriptor)
{
	struct pp_jit_list *list = look->list;
	bool is_sure = true;

	for (struct pp_range entry = { 0 };
	     pp_range_map_next(&list->entries, entry.end_avma, &entry);) {
		const struct known_object *object = entry.data;

		if (object->look == list->look_count)
			continue;
		is_sure = false;
		if (has_descriptor && is_linked(list, entry.start_avma, object->avma))
			continue;
		unload_object(look, object);
		pp_range_map_remove(&list->entries, entry.start_avma);
	}
	return is_sure;
}

void pp_jit_list_look(struct pp_jit_list *list, uint64_t now_ns)
{
	struct list_look look = { .list = list, .now_ns = now_ns };
	struct pp_jit_descriptor descriptor;
	bool has_descriptor = list->copy(list->descriptor_avma, &descriptor, sizeof(descriptor)) &&
			      descriptor.version == PP_JIT_INTERFACE_VERSION;

	if (!has_descriptor)
		descriptor = (struct pp_jit_descriptor){ 0 };
	list->look_count++;
	enum walk_end end = walk(&look, &descriptor);

	if (end != WALK_NEEDLESS)
		list->is_settled = unload_missing(&look, has_descriptor) && end == WALK_WHOLE;
	if (end != WALK_TORN) {
		list->seen_ns = now_ns;
		list->settled_count = list->object_count;
	}
	list->seen = descriptor;
	list->has_objects = descriptor.first_avma != 0;
}

void pp_jit_list_after_fork(struct pp_jit_list *list)
{
	pp_range_map_after_fork(&list->entries);
	pp_range_map_after_fork(&list->functions);
	list->is_settled = false;
}
