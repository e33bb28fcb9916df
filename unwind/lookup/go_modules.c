#include "unwind/lookup/go_modules.h"

#include "format/hash.h"
#include "unwind/elf/object_image.h"

/* Go sorts its variables by size, so `moduledata` comes before the large ones. */
enum { MAX_SEARCHED_BYTES = 8 << 20 };

/* An entry has a hash of the object, above the place of its `moduledata` in words, or 0 if none. */
enum { PLACE_BITS = 28 };

/* A program may have protected some of its own data. A copy from its file needs no such care. */
static uint64_t readable_size(struct pp_memory *memory, const struct pp_object *object,
			      uint64_t avma, uint64_t size)
{
	uint64_t word, end_avma = avma;

	if ((uintptr_t)object->image.bytes != object->image.base_avma)
		return size;
	while (end_avma - avma < size && pp_memory_word(memory, end_avma & ~UINT64_C(7), &word))
		end_avma = (end_avma | (PP_LEAST_PAGE_BYTES - 1)) + 1;
	return end_avma - avma < size ? end_avma - avma : size;
}

static uint64_t search(struct pp_memory *memory, const struct pp_object *object,
		       const struct pp_go_image *image)
{
	struct pp_go_range data;
	uint64_t svma = 0;

	for (size_t next = 0; !svma && pp_go_image_next_data(image, &next, &data);) {
		data.size = readable_size(memory, object, image->bias + data.svma,
					  data.size < MAX_SEARCHED_BYTES ? data.size
									 : MAX_SEARCHED_BYTES);
		svma = pp_go_module_search(image, data);
	}
	return svma ? (svma - image->start_svma) / sizeof(uint64_t) : 0;
}

static uint64_t tag_of(const struct pp_object *object, uint32_t generation)
{
	uint64_t hash = pp_hash_pair(object->image.base_avma, object->image.size);

	hash = pp_hash_pair(hash, object->is_permanent ? 0 : generation);
	return pp_hash_pair(hash, object->eh_frame_hdr_avma) >> PLACE_BITS | 1;
}

static bool get(const struct pp_go_modules *modules, uint64_t tag, uint64_t *place_ret)
{
	for (size_t i = 0; i < sizeof(modules->entries) / sizeof(*modules->entries); i++) {
		uint64_t entry = atomic_load_explicit(&modules->entries[i], memory_order_relaxed);

		*place_ret = entry % (1 << PLACE_BITS);
		if (entry >> PLACE_BITS == tag)
			return true;
	}
	return false;
}

PP_RARE bool pp_go_modules_find(struct pp_go_modules *modules, struct pp_memory *memory,
				const struct pp_object *object, struct pp_go_table *table_ret)
{
	uint32_t generation = memory->target->generation;
	uint64_t tag = tag_of(object, generation), place;
	bool is_cached = get(modules, tag, &place);
	struct pp_go_image image = { .bytes = { object->image.bytes, object->image.size },
				     .is_loaded = true };

	if ((is_cached && place == 0) ||
	    !pp_object_headers(memory, object, &image.headers, &image.bias))
		return false;
	image.start_svma = object->image.base_avma - image.bias;
	if (!is_cached)
		place = search(memory, object, &image);
	if (!is_cached && (generation != 0 || object->is_permanent) && place >> PLACE_BITS == 0)
		modules->entries[modules->puts++ % (sizeof(modules->entries) / sizeof(place))] =
			tag << PLACE_BITS | place;
	return place != 0 &&
	       pp_go_table_open(&image, image.start_svma + place * sizeof(uint64_t), table_ret);
}
