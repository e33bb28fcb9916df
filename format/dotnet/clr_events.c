#include "format/dotnet/clr_events.h"

static const struct {
	unsigned kinds;
	uint32_t level;
	uint64_t keywords;
} needs[] = {
	{ PP_EVENTS_COLLECTIONS, PP_CLR_LEVEL_INFORMATION, PP_CLR_KEYWORD_GC },
	{ PP_EVENTS_ALLOCATIONS | PP_EVENTS_PINS | PP_EVENTS_HEAPS, PP_CLR_LEVEL_VERBOSE,
	  PP_CLR_KEYWORD_GC },
	{ PP_EVENTS_FINALIZERS, PP_CLR_LEVEL_VERBOSE,
	  PP_CLR_KEYWORD_GC | PP_CLR_KEYWORD_TYPE | PP_CLR_KEYWORD_TYPE_NAMES },
	{ PP_EVENTS_JIT, PP_CLR_LEVEL_VERBOSE, PP_CLR_KEYWORD_JIT | PP_CLR_KEYWORD_LOADER },
	{ PP_EVENTS_INLINING, PP_CLR_LEVEL_VERBOSE, PP_CLR_KEYWORD_JIT_TRACING },
};

size_t pp_clr_providers(unsigned kinds, struct pp_ipc_provider *providers)
{
	struct pp_ipc_provider runtime = { .name = PP_CLR_PROVIDER };
	uint64_t private_keywords =
		(kinds & PP_EVENTS_WAITS ? PP_CLR_KEYWORD_GC : 0) |
		(kinds & PP_EVENTS_JIT ? PP_CLR_PRIVATE_KEYWORD_MULTICORE_JIT : 0);
	size_t count = 0;

	for (size_t i = 0; i < sizeof(needs) / sizeof(*needs); i++) {
		if (!(kinds & needs[i].kinds))
			continue;
		runtime.keywords |= needs[i].keywords;
		if (runtime.level < needs[i].level)
			runtime.level = needs[i].level;
	}
	if (runtime.keywords != 0)
		providers[count++] = runtime;
	if (private_keywords != 0)
		providers[count++] =
			(struct pp_ipc_provider){ PP_CLR_PRIVATE_PROVIDER, private_keywords,
						  PP_CLR_LEVEL_INFORMATION, NULL };
	if (kinds & PP_EVENTS_TASKS) {
		providers[count++] =
			(struct pp_ipc_provider){ PP_CLR_TASK_PROVIDER, PP_CLR_TASK_KEYWORDS,
						  PP_CLR_LEVEL_INFORMATION, NULL };
		// A runtime before .NET 11 has no such provider, and takes no notice.
		providers[count++] =
			(struct pp_ipc_provider){ PP_CLR_ASYNC_PROVIDER, PP_CLR_ASYNC_KEYWORDS,
						  PP_CLR_LEVEL_INFORMATION, NULL };
	}
	return count;
}
