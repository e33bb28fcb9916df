#include "analyze/passes/symbol_cache.h"

enum { SPARE_BINARIES = 256 };

struct pp_symbol_cache {
	struct pp_symbolizer *symbolizer; /* or NULL */
};

struct pp_symbol_cache *pp_symbol_cache_create(void)
{
	return g_new0(struct pp_symbol_cache, 1);
}

void pp_symbol_cache_destroy(struct pp_symbol_cache *cache)
{
	pp_symbolizer_destroy(cache->symbolizer);
	g_free(cache);
}

struct pp_symbolizer *pp_symbol_cache_open(struct pp_symbol_cache *cache,
					   const struct pp_symbolizer_options *options)
{
	if (!cache)
		return pp_symbolizer_create(options);
	if (cache->symbolizer)
		pp_symbolizer_retry_missing(cache->symbolizer);
	else
		cache->symbolizer = pp_symbolizer_create(options);
	return pp_symbolizer_share(cache->symbolizer);
}

void pp_symbol_cache_note_use(struct pp_symbol_cache *cache, size_t binaries)
{
	if (cache && cache->symbolizer &&
	    pp_symbolizer_count(cache->symbolizer) > 2 * binaries + SPARE_BINARIES)
		g_clear_pointer(&cache->symbolizer, pp_symbolizer_destroy);
}
