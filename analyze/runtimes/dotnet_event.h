/* The meaning of the .NET runtime's own events. */
#ifndef PP_ANALYZE_RUNTIMES_DOTNET_EVENT_H
#define PP_ANALYZE_RUNTIMES_DOTNET_EVENT_H

#include <string.h>

#include "analyze/runtimes/event_selection.h"
#include "analyze/stats/gc_stats.h"
#include "analyze/stats/jit_stats.h"
#include "format/dotnet/clr_events.h"

/* The event's number if it is from `provider`, else -1. */
static inline int64_t pp_dotnet_event_id(const struct pp_nettrace_event *event,
					 const char *provider)
{
	return strcmp(event->type->provider, provider) == 0 ? (int64_t)event->type->id : -1;
}

/* The payload of a method's load, unload or rundown event. Strings are in the caller's chunk. */
struct pp_dotnet_method {
	uint64_t id, module_id, start_avma;
	uint32_t size;
	bool is_jitted, is_background;
	const char *tier; /* or "" */
	const char *type, *name;
	const char *result, *parameters; /* "void", "(int32)" */
};

bool pp_dotnet_read_method(const struct pp_nettrace_event *event, GStringChunk *texts,
			   struct pp_dotnet_method *method);

/* Assembly names, in `texts`, by module id: a table keyed by GSIZE_TO_POINTER. */
GHashTable *pp_dotnet_modules(const struct pp_nettrace *trace, GStringChunk *texts);

/* Append the source's compilations and inlining decisions on its chosen threads and times. */
void pp_dotnet_add_jit(const struct pp_event_source *source, struct pp_jit_stats *stats);

/*
 * Append all of the source's collections and pauses, not yet charged to each other, to the two
 * arrays. What the filters chose of the other events goes into the tallies of `stats`.
 */
void pp_dotnet_add_gc(const struct pp_event_source *source, GArray *collections, GArray *pauses,
		      struct pp_gc_stats *stats);

#endif
