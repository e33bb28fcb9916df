/* Methods, modules, compilations and inlining, from the .NET runtime's events. */
#ifndef PP_ANALYZE_RUNTIMES_DOTNET_JIT_H
#define PP_ANALYZE_RUNTIMES_DOTNET_JIT_H

#include "analyze/runtimes/event_selection.h"
#include "analyze/runtimes/jit_events.h"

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

/*
 * Append the selected threads' compilations, of all times, to `methods`, an array of struct
 * pp_compilation, and the selected decisions to `inlinings`,
 * of struct pp_inlining. Their strings are in `texts`.
 */
void pp_dotnet_add_jit(const struct pp_event_selection *selection, GArray *methods,
		       GArray *inlinings, GStringChunk *texts);

#endif
