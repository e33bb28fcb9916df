/*
 * What the async profiler of .NET 11 says (AsyncProfilerEventSource): each time that a thread
 * resumes an async method, the chain of the methods that await it.
 */
#ifndef PP_ANALYZE_RUNTIMES_DOTNET_RESUMPTIONS_H
#define PP_ANALYZE_RUNTIMES_DOTNET_RESUMPTIONS_H

#include "analyze/base/common.h"
#include "format/readers/nettrace.h"

/* The runtime records no more of a chain than this, and calls through so many wrappers in turn. */
enum { PP_DOTNET_LONGEST_CHAIN = 255, PP_DOTNET_WRAPPERS = 32 };

/* As each method of the chain completes, the thread goes on to resume the next. */
struct pp_dotnet_resumption {
	GArray *chain; /* uint64_t: an address in each method, the one resumed first */
	uint64_t time_ns;
	uint32_t outer;	       /* the resumption that it is nested in, or PP_NONE */
	uint8_t first_wrapper; /* N of the Continuation_Wrapper_N that resumes the first method */
};

typedef struct pp_dotnet_resumptions {
	GArray *all;	     /* struct pp_dotnet_resumption */
	GHashTable *threads; /* private */
} pp_dotnet_resumptions;

/* Time and memory are in proportion to the events, which may be garbage. */
struct pp_dotnet_resumptions *pp_dotnet_resumptions_read(const struct pp_nettrace *trace);
void pp_dotnet_resumptions_destroy(struct pp_dotnet_resumptions *resumptions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_dotnet_resumptions, pp_dotnet_resumptions_destroy)

/*
 * The innermost resumption on that thread at that time. PP_NONE if there is none, or if the events
 * of that time were lost, damaged, or still in the thread's buffer when the trace ended.
 */
uint32_t pp_dotnet_resumption_at(const struct pp_dotnet_resumptions *resumptions, uint32_t tid,
				 uint64_t time_ns);

#endif
