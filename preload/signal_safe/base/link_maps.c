#include "preload/signal_safe/base/link_maps.h"

#include <sys/uio.h>

#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/rtld.h"
#include "preload/signal_safe/base/sys.h"

/* Objects beyond MAX_OBJECTS are found too, by a search each time. */
enum { MAX_OBJECTS = 4096, MAX_GAPS = 32, HINTS = 1024, MAX_SEARCHES = 4, MAX_HEADERS = 256 };

/* The generation of what is known of an object that is never unloaded. */
enum { FOR_GOOD = 1 };

/*
 * An answer: an object or, with no map, a gap between two. Any thread may write one at any time, or
 * stop halfway. The seal is a hash of the rest and of the generation in which that held, so an
 * answer that is torn or out of date fails it, and is then no more than a guess.
 */
struct answer {
	_Atomic uint64_t start_avma, end_avma, bias, eh_frame_hdr_avma, name, map, seal;
};

static struct {
	_Atomic enum { UNASKED, USABLE, UNUSABLE } state;
	struct pp_rtld rtld;
	struct pp_loaded_object program, loader;
	uint32_t permanent_count; /* the first of `objects` */
	_Atomic uint32_t count, next_gap;
	_Atomic uint16_t hints[HINTS]; /* by a hash of the page: where to look first */
	struct answer gaps[MAX_GAPS];
	struct answer objects[MAX_OBJECTS]; /* in the order of the lists, without the program */
} known;

/* Reading the loader's memory */

struct reader {
	enum pp_read_way way;
	uint64_t readable_page, tid;
};

static bool is_readable(struct reader *reader, uint64_t avma)
{
	uint64_t page = avma / PP_LEAST_PAGE_BYTES;

	if ((page == 0 || page != reader->readable_page) && !pp_is_readable(avma))
		return false;
	reader->readable_page = page;
	return true;
}

/* The bytes may be changing, or may have been freed. */
static __attribute__((no_sanitize("address"))) void
copy_in_place(unsigned char *to, const volatile unsigned char *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[i];
}

/* `size` is less than a page. Where a seccomp filter refuses the copy, the check has to do. */
static bool read_bytes(struct reader *reader, uint64_t avma, void *bytes_ret, size_t size)
{
	if (reader->way == PP_READ_BY_COPY) {
		const struct iovec to = { bytes_ret, size }, from = { (void *)avma, size };

		reader->tid = reader->tid ?: (uint64_t)pp_sys(gettid);

		long result = pp_sys(process_vm_readv, reader->tid, &to, 1, &from, 1, 0);

		if (result >= 0 || result == -EFAULT)
			return result == (long)size;
		reader->way = PP_READ_CHECKED;
	}
	if (reader->way == PP_READ_CHECKED &&
	    !(is_readable(reader, avma) && is_readable(reader, avma + size - 1)))
		return false;
	copy_in_place(bytes_ret, (const void *)avma, size);
	return true;
}

static bool holds(const struct pp_loaded_object *object, uint64_t avma)
{
	return avma >= object->start_avma && avma < object->end_avma;
}

/* All but eh_frame_hdr_avma. The range is empty for a proxy, and for what is no link_map. */
static bool read_map(struct reader *reader, const void *map, struct pp_link_map *head_ret,
		     struct pp_loaded_object *object_ret)
{
	uint64_t range[2];

	if (!read_bytes(reader, (uintptr_t)map, head_ret, sizeof(*head_ret)) ||
	    !read_bytes(reader, (uintptr_t)map + known.rtld.range_offset, range, sizeof(range)))
		return false;
	*object_ret = (struct pp_loaded_object){ range[0], range[1], head_ret->bias,
						 .name = head_ret->name, .map = map };
	if (head_ret->real != map || !holds(object_ret, head_ret->dynamic_avma))
		object_ret->start_avma = object_ret->end_avma = 0;
	else if (map == known.loader.map)
		object_ret->end_avma = known.loader.end_avma;
	return true;
}

/* A link_map that has been freed may look as it did, but nothing in its list leads to it. */
static bool is_listed(struct reader *reader, const void *map, const struct pp_link_map *head)
{
	struct pp_link_map previous;

	if (head->previous)
		return read_bytes(reader, (uintptr_t)head->previous, &previous, sizeof(previous)) &&
		       previous.next == map;
	for (size_t i = 0; i < *known.rtld.namespace_count; i++) {
		if (pp_rtld_namespace(&known.rtld, i)->first == map)
			return true;
	}
	return false;
}

/*
 * Sets eh_frame_hdr_avma. False if the object is unmapped already. The ELF header cannot say where
 * the program headers are: patchelf moves them, and they need not be in any segment.
 */
static bool read_headers(struct reader *reader, uint64_t dynamic_avma,
			 struct pp_loaded_object *object)
{
	struct pp_link_headers headers;
	Elf64_Phdr header;
	bool are_its_own = false;

	if (!read_bytes(reader, (uintptr_t)object->map + known.rtld.headers_offset, &headers,
			sizeof(headers)))
		return false;
	for (unsigned i = 0; i < headers.count && i < MAX_HEADERS; i++) {
		if (!read_bytes(reader, (uintptr_t)headers.first + i * sizeof(header), &header,
				sizeof(header)))
			return false;
		if (header.p_type == PT_GNU_EH_FRAME)
			object->eh_frame_hdr_avma = object->bias + header.p_vaddr;
		else if (header.p_type == PT_DYNAMIC)
			are_its_own = object->bias + header.p_vaddr == dynamic_avma;
	}
	return are_its_own;
}

/* Whether `map`, which may be anything, is that of a loaded object that holds `avma`. */
static bool describe(struct reader *reader, const void *map, uint64_t avma,
		     struct pp_loaded_object *object_ret)
{
	struct pp_link_map head;

	return read_map(reader, map, &head, object_ret) && holds(object_ret, avma) &&
	       is_listed(reader, map, &head) && read_headers(reader, head.dynamic_avma, object_ret);
}

/* Keeping answers */

/* The count of loads, and below it that of the objects. Every load and unload changes it. */
static uint64_t generation_now(void)
{
	uint64_t generation = *known.rtld.loads << 32;

	for (size_t i = 0; i < *known.rtld.namespace_count; i++)
		generation += pp_rtld_namespace(&known.rtld, i)->count;
	return generation;
}

static uint64_t seal_of(const struct pp_loaded_object *object, uint64_t generation)
{
	const uint64_t words[] = { generation,
				   object->start_avma,
				   object->end_avma,
				   object->bias,
				   object->eh_frame_hdr_avma,
				   (uintptr_t)object->name,
				   (uintptr_t)object->map };
	uint64_t seal = 0;

	for (size_t i = 0; i < PP_COUNT_OF(words); i++) {
		seal = (seal ^ words[i]) * PP_GOLDEN_RATIO;
		seal ^= seal >> 32;
	}
	return seal;
}

#define GET(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define PUT(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

/* With a generation of 0 it is kept as a guess. */
static void keep(struct answer *answer, const struct pp_loaded_object *object, uint64_t generation)
{
	PUT(answer->start_avma, object->start_avma);
	PUT(answer->end_avma, object->end_avma);
	PUT(answer->bias, object->bias);
	PUT(answer->eh_frame_hdr_avma, object->eh_frame_hdr_avma);
	PUT(answer->name, (uintptr_t)object->name);
	PUT(answer->map, (uintptr_t)object->map);
	PUT(answer->seal, seal_of(object, generation));
}

static bool seems_to_hold(const struct answer *answer, uint64_t avma)
{
	return avma >= GET(answer->start_avma) && avma < GET(answer->end_avma);
}

static bool recall(const struct answer *answer, uint64_t avma, uint64_t generation,
		   struct pp_loaded_object *object_ret)
{
	*object_ret = (struct pp_loaded_object){
		GET(answer->start_avma),
		GET(answer->end_avma),
		GET(answer->bias),
		GET(answer->eh_frame_hdr_avma),
		(const void *)GET(answer->name),
		(const void *)GET(answer->map),
	};
	return holds(object_ret, avma) && GET(answer->seal) == seal_of(object_ret, generation);
}

static bool is_in_known_gap(uint64_t avma, uint64_t generation)
{
	for (const struct answer *gap = known.gaps; gap < known.gaps + MAX_GAPS; gap++) {
		if (seems_to_hold(gap, avma) &&
		    recall(gap, avma, generation, &(struct pp_loaded_object){ 0 }))
			return true;
	}
	return false;
}

/* The answer at `index` if it still holds, or else what its link_map says now. */
static bool try_object(struct reader *reader, uint32_t index, uint64_t avma, uint64_t generation,
		       struct pp_loaded_object *object_ret)
{
	struct answer *answer = &known.objects[index];

	if (index < known.permanent_count) {
		reader = &(struct reader){ PP_READ_IN_PLACE, 0, 0 };
		generation = FOR_GOOD;
		if (recall(answer, avma, generation, object_ret))
			return true;
		if (!describe(reader, object_ret->map, avma, object_ret))
			return false;
	} else if (recall(answer, avma, generation, object_ret)) {
		return true;
	} else if (!describe(reader, object_ret->map, avma, object_ret)) {
		return false;
	}
	keep(answer, object_ret, generation);
	return true;
}

/* Searching the lists */

struct search {
	uint64_t avma;
	struct pp_loaded_object gap; /* around avma, between the objects so far */
	uint32_t count;		     /* of those objects */
	const void *holder;	     /* the map of one that seems to hold avma */
};

static void consider(struct search *search, const struct pp_loaded_object *object)
{
	struct answer *answer = search->count < MAX_OBJECTS ? &known.objects[search->count] : NULL;

	search->count++;
	if (answer && (GET(answer->map) != (uintptr_t)object->map ||
		       GET(answer->start_avma) != object->start_avma ||
		       GET(answer->end_avma) != object->end_avma))
		keep(answer, object, 0);
	if (holds(object, search->avma))
		search->holder = object->map;
	else if (object->end_avma <= search->avma)
		search->gap.start_avma = PP_MAX(search->gap.start_avma, object->end_avma);
	else
		search->gap.end_avma = PP_MIN(search->gap.end_avma, object->start_avma);
}

/* A list that changes meanwhile may lead anywhere, so the steps are bounded. */
static void search_lists(struct reader *reader, struct search *search, uint32_t most_steps)
{
	const struct pp_link_map *program = (const void *)known.program.map;

	for (size_t i = 0; i < *known.rtld.namespace_count; i++) {
		const struct pp_link_map *map =
			i == 0 ? program->next : pp_rtld_namespace(&known.rtld, i)->first;
		struct pp_loaded_object object;
		struct pp_link_map head;

		for (; map && search->count < most_steps; map = head.next) {
			bool is_permanent = search->count < known.permanent_count;

			if (!read_map(is_permanent ? &(struct reader){ PP_READ_IN_PLACE, 0, 0 }
						   : reader,
				      map, &head, &object))
				break;
			consider(search, &object);
		}
	}
	known.count = PP_MIN(search->count, (uint32_t)MAX_OBJECTS);
}

static bool find_by_search(struct reader *reader, uint64_t avma,
			   struct pp_loaded_object *object_ret)
{
	for (int i = 0; i < MAX_SEARCHES; i++) {
		uint64_t generation = generation_now();
		struct search search = { avma, .gap.end_avma = UINT64_MAX };

		search_lists(reader, &search, (uint32_t)generation + 1);
		if (search.holder && describe(reader, search.holder, avma, object_ret))
			return true;
		atomic_thread_fence(memory_order_acquire);
		if (generation_now() != generation)
			continue;
		if (!search.holder && search.count + 1 == (uint32_t)generation)
			keep(&known.gaps[known.next_gap++ % MAX_GAPS], &search.gap, generation);
		break;
	}
	return false;
}

/* For an object that is never unloaded. */
static const struct pp_link_headers *headers_of(const struct pp_loaded_object *object)
{
	return (const void *)((const char *)object->map + known.rtld.headers_offset);
}

/* The kernel maps the program, and leaves the gaps between its segments free for anything. */
static bool is_in_program(uint64_t avma)
{
	if (!holds(&known.program, avma))
		return false;
	const struct pp_link_headers *headers = headers_of(&known.program);

	for (const Elf64_Phdr *each = headers->first; each < headers->first + headers->count;
	     each++) {
		if (each->p_type == PT_LOAD &&
		    avma - (known.program.bias + each->p_vaddr) < each->p_memsz)
			return true;
	}
	return false;
}

/*
 * The kernel maps the loader too, and other objects come to lie in the gap before its data, which
 * may have 2 MB. So it is taken to end with its code and its unwind tables.
 */
static void end_before_data(struct pp_loaded_object *loader)
{
	const struct pp_link_headers *headers = headers_of(loader);

	for (const Elf64_Phdr *each = headers->first; each < headers->first + headers->count;
	     each++) {
		if (each->p_type == PT_LOAD && !(each->p_flags & PF_W))
			loader->end_avma = loader->bias + each->p_vaddr + each->p_memsz;
	}
}

/* The objects up to the loader itself in the first list came with the program. */
static bool set_up(void)
{
	struct reader reader = { PP_READ_IN_PLACE, 0, 0 };
	struct pp_loaded_object object = { 0 };
	struct pp_link_map head;

	if (!pp_rtld_find(&known.rtld) ||
	    !read_map(&reader, pp_rtld_namespace(&known.rtld, 0)->first, &head, &known.program))
		return false;
	if (known.program.start_avma == 0 ||
	    !read_headers(&reader, head.dynamic_avma, &known.program))
		known.program.end_avma = 0;
	uint32_t count = 0;

	while (head.next && count < MAX_OBJECTS && !known.loader.map) {
		read_map(&reader, head.next, &head, &object);
		if (holds(&object, (uintptr_t)known.rtld.namespaces)) {
			end_before_data(&object);
			known.loader = object;
		}
		keep(&known.objects[count++], &object, 0);
	}
	known.count = known.permanent_count = count;
	return true;
}

bool pp_link_maps_find(uint64_t avma, enum pp_read_way way, struct pp_loaded_object *object_ret)
{
	if (known.state == UNASKED)
		known.state = set_up() ? USABLE : UNUSABLE;
	if (known.state != USABLE)
		return false;
	if (is_in_program(avma)) {
		*object_ret = known.program;
		return true;
	}
	_Atomic uint16_t *hint = &known.hints[pp_random_from(avma / PP_LEAST_PAGE_BYTES) % HINTS];
	struct reader reader = { way, 0, 0 };
	uint64_t generation = generation_now();
	uint32_t index = GET(*hint), count = known.count;

	if (seems_to_hold(&known.objects[index], avma) &&
	    try_object(&reader, index, avma, generation, object_ret))
		return true;
	if (is_in_known_gap(avma, generation))
		return false;
	for (index = 0; index < count; index++) {
		if (seems_to_hold(&known.objects[index], avma) &&
		    try_object(&reader, index, avma, generation, object_ret)) {
			PUT(*hint, index);
			return true;
		}
	}
	return find_by_search(&reader, avma, object_ret);
}
