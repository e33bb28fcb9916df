#include "analyze/heap/sites.h"

#include "analyze/model/image_heap.h"
#include "format/hash.h"

/* An era is a time in which no code came or went. */
struct site_key {
	uint32_t stack, thread;
	uint64_t era;
	uint64_t time_ns; /* of the site's first block; no part of the key */
	uint32_t site;	  /* nor is this */
};

struct site_finder {
	GHashTable *keys;		 /* struct site_key */
	GArray *changes;		 /* uint64_t: the times at which eras begin, in order */
	uint64_t era, from_ns, until_ns; /* the last that was looked for */
};

static guint hash_key(const void *entry)
{
	const struct site_key *key = entry;

	return pp_hash_pair((uint64_t)key->stack << 32 | key->thread, key->era) >> 32;
}

static gboolean equal_keys(const void *one_entry, const void *other_entry)
{
	const struct site_key *one = one_entry, *other = other_entry;

	return one->stack == other->stack && one->thread == other->thread && one->era == other->era;
}

static int compare_times(const void *one, const void *other)
{
	return PP_COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}

static void add_changes(GArray *changes, const struct pp_address_span *span)
{
	g_array_append_val(changes, span->from_ns);
	if (span->until_ns != PP_FOREVER)
		g_array_append_val(changes, span->until_ns);
}

static void finder_init(struct site_finder *finder, const struct pp_image *image)
{
	finder->keys = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	finder->changes = g_array_new(false, false, sizeof(uint64_t));
	for (size_t i = 0; i < image->mappings->len; i++)
		add_changes(finder->changes,
			    &g_array_index(image->mappings, struct pp_mapping, i).span);
	for (size_t i = 0; i < image->code->len; i++)
		add_changes(finder->changes, &g_array_index(image->code, struct pp_code, i).span);
	g_array_sort(finder->changes, compare_times);
}

static uint64_t era_at(struct site_finder *finder, uint64_t time_ns)
{
	const uint64_t *changes = (const void *)finder->changes->data;
	size_t low = 0, high = finder->changes->len;

	if (time_ns >= finder->from_ns && time_ns < finder->until_ns)
		return finder->era;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (changes[middle] <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	finder->from_ns = low > 0 ? changes[low - 1] : 0;
	finder->until_ns = low < finder->changes->len ? changes[low] : PP_FOREVER;
	return finder->era = low;
}

static const struct pp_heap_source *source_at(const struct pp_heap_sites *sites, uint32_t index)
{
	return &g_array_index(sites->sources, struct pp_heap_source, index);
}

uint32_t pp_heap_sites_find(struct pp_heap_sites *sites, struct pp_heap_block *block)
{
	if (block->note)
		return block->note - 1;
	const struct pp_heap_source *source = source_at(sites, block->source);
	struct site_finder *finder = &sites->finders[block->source];
	struct site_key key = {
		.stack = block->stack,
		.thread = pp_image_thread_at(source->image, block->tid, block->time_ns),
		// The task that a .NET thread runs is known by the time, and not by the stack.
		.era = source->image->runtimes & 1U << PP_RUNTIME_CORECLR
			       ? block->time_ns
			       : era_at(finder, block->time_ns),
		.time_ns = block->time_ns,
		.site = sites->all->len,
	};
	const struct site_key *known = g_hash_table_lookup(finder->keys, &key);

	if (!known) {
		struct pp_heap_site site = { .thread = source->first_thread + key.thread };

		g_array_append_val(sites->all, site);
		g_hash_table_add(finder->keys, g_memdup2(&key, sizeof(key)));
	}
	block->note = (known ?: &key)->site + 1;
	return block->note - 1;
}

static int compare_samples(const void *one_entry, const void *other_entry)
{
	const struct pp_sample *one = one_entry, *other = other_entry;

	return PP_COMPARE(one->time_ns, other->time_ns) ?: PP_COMPARE(one->site, other->site);
}

GArray *pp_heap_sites_samples(const struct pp_heap_sites *sites, uint32_t source)
{
	const GArray *stacks = source_at(sites, source)->image->heap->stacks;
	GArray *samples = g_array_new(false, false, sizeof(struct pp_sample));
	GHashTableIter keys;
	void *entry;

	for (g_hash_table_iter_init(&keys, sites->finders[source].keys);
	     g_hash_table_iter_next(&keys, &entry, NULL);) {
		const struct site_key *key = entry;
		struct pp_heap_stack stack =
			g_array_index(stacks, struct pp_heap_stack, key->stack);
		struct pp_sample sample = { .time_ns = key->time_ns,
					    .thread = key->thread,
					    .stack = stack.stack,
					    .site = key->site,
					    .flags = stack.flags,
					    .stop = stack.stop,
					    .activity = PP_ACTIVITY_UNKNOWN };

		g_array_append_val(samples, sample);
	}
	g_array_sort(samples, compare_samples);
	return samples;
}

void pp_heap_sites_init(struct pp_heap_sites *sites, const GArray *sources)
{
	*sites = (struct pp_heap_sites){
		.all = g_array_new(false, false, sizeof(struct pp_heap_site)),
		.sources = sources,
		.finders = g_new0(struct site_finder, sources->len),
	};
	for (uint32_t i = 0; i < sources->len; i++)
		finder_init(&sites->finders[i], source_at(sites, i)->image);
}

void pp_heap_sites_clear(struct pp_heap_sites *sites)
{
	for (size_t i = 0; i < sites->sources->len; i++) {
		g_hash_table_unref(sites->finders[i].keys);
		g_array_unref(sites->finders[i].changes);
	}
	g_free(sites->finders);
	g_array_unref(sites->all);
}
