#include "unwind/lookup/object_cache.h"

#include "unwind/elf/object_image.h"

/* A slot is copied by atomic words, since a writer may be at work on it. */
#define WORD_OF(member) (offsetof(struct pp_indexed_object, member) / sizeof(uint64_t))

enum { SLOT_WORDS = sizeof(struct pp_indexed_object) / sizeof(uint64_t) };

union object_words {
	struct pp_indexed_object indexed;
	uint64_t word[SLOT_WORDS];
};

static inline bool read_slot(const struct pp_object_slot *slot, uint32_t generation, uint64_t avma,
			     struct pp_indexed_object *ret)
{
	unsigned version = atomic_load_explicit(&slot->version, memory_order_acquire);
	union object_words copy;

	if (version % 2 != 0 || slot->generation != generation ||
	    avma - slot->word[WORD_OF(object.image.base_avma)] >=
		    slot->word[WORD_OF(object.image.size)])
		return false;
	for (unsigned i = 0; i < SLOT_WORDS; i++)
		copy.word[i] = slot->word[i];
	*ret = copy.indexed;
	return slot->version == version;
}

static void put(struct pp_object_cache *cache, uint32_t generation,
		const struct pp_indexed_object *indexed)
{
	struct pp_object_slot *slot = &cache->slot[cache->puts++ % PP_CACHED_OBJECTS];
	union object_words copy = { *indexed };
	unsigned version = slot->version & ~1u;

	if (!atomic_compare_exchange_strong(&slot->version, &version, version + 1))
		return;
	slot->generation = generation;
	for (unsigned i = 0; i < SLOT_WORDS; i++)
		slot->word[i] = copy.word[i];
	slot->version = version + 2;
}

/* Ask the target whether `object` is still there. If not, the slot is emptied. */
static PP_RARE bool is_still_loaded(const struct pp_target *target, struct pp_object_slot *slot,
				    uint64_t avma, const struct pp_object *object)
{
	struct pp_object now;

	if (target->find_object(target->context, avma, &now) &&
	    now.image.bytes == object->image.bytes &&
	    now.image.base_avma == object->image.base_avma &&
	    now.image.size == object->image.size &&
	    now.file_tables.data == object->file_tables.data &&
	    now.eh_frame_hdr_avma == object->eh_frame_hdr_avma)
		return true;
	slot->generation = 0;
	return false;
}

PP_HOT bool pp_object_cache_get(struct pp_object_cache *cache, const struct pp_target *target,
				uint64_t avma, struct pp_indexed_object *ret)
{
	unsigned used = atomic_load_explicit(&cache->puts, memory_order_relaxed);

	for (unsigned i = 0; target->generation != 0 && i < PP_CACHED_OBJECTS && i < used; i++) {
		struct pp_object_slot *slot = &cache->slot[i];

		if (read_slot(slot, target->generation, avma, ret))
			return ret->object.is_permanent ||
			       is_still_loaded(target, slot, avma, &ret->object);
	}
	return false;
}

PP_RARE bool pp_object_cache_find(struct pp_object_cache *cache, struct pp_memory *memory,
				  uint64_t avma, struct pp_indexed_object *ret)
{
	const struct pp_target *target = memory->target;
	const struct pp_object *object = &ret->object;

	if (pp_object_cache_get(cache, target, avma, ret))
		return true;
	*ret = (struct pp_indexed_object){ 0 };
	if (!target->find_object(target->context, avma, &ret->object))
		return false;
	struct pp_view segment = pp_object_segment(memory, object, object->eh_frame_hdr_avma, 0);

	if (pp_eh_index_open(&segment, object->eh_frame_hdr_avma, &ret->index))
		ret->index.frames = pp_object_segment(memory, object, ret->index.eh_frame_avma, 0);
	if (target->generation != 0)
		put(cache, target->generation, ret);
	return true;
}
