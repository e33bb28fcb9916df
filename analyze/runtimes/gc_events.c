#include "analyze/runtimes/gc_events.h"

#include "analyze/base/common.h"

enum { MAX_HEAPS = 4096 };

struct pp_collection pp_collection_unknown(uint32_t process, uint64_t start_ns)
{
	struct pp_collection new = { .process = process, .reason = "", .start_ns = start_ns };

	new.number = new.generation = new.pinned_objects = PP_UNKNOWN;
	new.duration_ns = new.pause_ns = new.suspend_ns = new.cpu_ns = PP_UNKNOWN;
	new.heap_after_bytes = new.promoted_bytes = new.allocated_bytes = PP_UNKNOWN;
	new.chosen_duration_ns = new.chosen_pause_ns = new.chosen_cpu_ns = PP_UNKNOWN;
	return new;
}

void pp_collection_add_cpu(struct pp_collection *collection, uint64_t weight_ns, bool is_chosen)
{
	pp_add_known(&collection->cpu_ns, weight_ns & INT64_MAX);
	pp_add_known(&collection->chosen_cpu_ns, is_chosen ? weight_ns & INT64_MAX : 0);
}

struct pp_gc_heap *pp_gc_heap_in(GArray **heaps, uint32_t number)
{
	const struct pp_gc_heap new = { number, PP_UNKNOWN, PP_UNKNOWN, PP_UNKNOWN };
	size_t at = 0;

	if (number >= MAX_HEAPS)
		return NULL;
	if (!*heaps)
		*heaps = g_array_new(false, false, sizeof(new));
	while (at < (*heaps)->len && g_array_index(*heaps, struct pp_gc_heap, at).number < number)
		at++;
	if (at == (*heaps)->len || g_array_index(*heaps, struct pp_gc_heap, at).number != number)
		g_array_insert_val(*heaps, at, new);
	return &g_array_index(*heaps, struct pp_gc_heap, at);
}

const char *pp_collection_type_name(enum pp_collection_type type)
{
	static const char *const names[] = { "blocking", "background", "foreground" };

	return names[type];
}

int pp_collections_compare(const void *a, const void *b)
{
	const struct pp_collection *first = a, *second = b;

	return PP_COMPARE(first->start_ns, second->start_ns);
}

int pp_gc_pauses_compare(const void *a, const void *b)
{
	const struct pp_gc_pause *first = a, *second = b;

	return PP_COMPARE(first->start_ns, second->start_ns);
}

static void clear_collection(void *data)
{
	g_clear_pointer(&((struct pp_collection *)data)->heaps, g_array_unref);
}

GArray *pp_collections_create(void)
{
	GArray *collections = g_array_new(false, false, sizeof(struct pp_collection));

	g_array_set_clear_func(collections, clear_collection);
	return collections;
}

static void each_tally(struct pp_gc_tallies *tallies, void (*apply)(struct pp_tally *))
{
	apply(&tallies->allocated);
	apply(&tallies->finalized);
	apply(&tallies->pinned);
	apply(&tallies->roots);
	apply(&tallies->waits);
}

void pp_gc_tallies_init(struct pp_gc_tallies *tallies)
{
	*tallies = (struct pp_gc_tallies){ 0 };
	each_tally(tallies, pp_tally_init);
	tallies->texts = g_string_chunk_new(4096);
	tallies->untimed_log = g_array_new(false, false, sizeof(struct pp_untimed_collections));
}

void pp_gc_tallies_clear(struct pp_gc_tallies *tallies)
{
	each_tally(tallies, pp_tally_clear);
	g_string_chunk_free(tallies->texts);
	g_array_unref(tallies->untimed_log);
}

void pp_gc_tallies_sort(struct pp_gc_tallies *tallies)
{
	each_tally(tallies, pp_tally_sort);
}
