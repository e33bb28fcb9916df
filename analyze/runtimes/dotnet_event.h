/* Telling the events of the .NET runtime apart. */
#ifndef PP_ANALYZE_RUNTIMES_DOTNET_EVENT_H
#define PP_ANALYZE_RUNTIMES_DOTNET_EVENT_H

#include <string.h>

#include "format/dotnet/clr_events.h"
#include "format/readers/nettrace.h"

/* The event's number if it is from `provider`, else -1. */
static inline int64_t pp_dotnet_event_id(const struct pp_nettrace_event *event,
					 const char *provider)
{
	return strcmp(event->type->provider, provider) == 0 ? (int64_t)event->type->id : -1;
}

#endif
