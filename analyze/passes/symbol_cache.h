/*
 * The binaries that naming has opened, kept from one profile to the next, for a command that builds
 * many of them. All of them must be built with the same symbol options, and on one thread at a
 * time.
 */
#ifndef PP_ANALYZE_PASSES_SYMBOL_CACHE_H
#define PP_ANALYZE_PASSES_SYMBOL_CACHE_H

#include "symbolize/symbolize.h"

typedef struct pp_symbol_cache pp_symbol_cache;

struct pp_symbol_cache *pp_symbol_cache_create(void);

/* Profiles may outlive it. */
void pp_symbol_cache_destroy(struct pp_symbol_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_symbol_cache, pp_symbol_cache_destroy)

/*
 * A symbolizer for the next profile, to be released with pp_symbolizer_destroy. `cache` may be
 * NULL. A cache starts afresh once most of its binaries are ones that profiles no longer have.
 */
struct pp_symbolizer *pp_symbol_cache_open(struct pp_symbol_cache *cache,
					   const struct pp_symbolizer_options *options);

/* The profile that was named last has this many binaries. `cache` may be NULL. */
void pp_symbol_cache_note_use(struct pp_symbol_cache *cache, size_t binaries);

#endif
