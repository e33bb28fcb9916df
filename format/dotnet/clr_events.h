/* The providers, keywords and event numbers of the .NET runtime, as far as preprof uses them. */
#ifndef PP_FORMAT_DOTNET_CLR_EVENTS_H
#define PP_FORMAT_DOTNET_CLR_EVENTS_H

#include "format/control/ipc.h"
#include "format/stream/records.h"

#define PP_CLR_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define PP_CLR_PRIVATE_PROVIDER "Microsoft-Windows-DotNETRuntimePrivate"
#define PP_CLR_RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"
#define PP_CLR_SAMPLE_PROVIDER "Microsoft-DotNETCore-SampleProfiler"
#define PP_CLR_SESSION_PROVIDER "Microsoft-DotNETCore-EventPipe"
#define PP_CLR_TASK_PROVIDER "System.Threading.Tasks.TplEventSource"
#define PP_CLR_ASYNC_PROVIDER "System.Runtime.CompilerServices.AsyncProfilerEventSource"

enum {
	PP_CLR_KEYWORD_GC = 0x1,
	PP_CLR_KEYWORD_LOADER = 0x8,
	PP_CLR_KEYWORD_JIT = 0x10,
	PP_CLR_KEYWORD_JIT_TRACING = 0x1000,
	PP_CLR_KEYWORD_TYPE = 0x80000,
	PP_CLR_KEYWORD_TYPE_NAMES = 0x1000000,
	PP_CLR_PRIVATE_KEYWORD_MULTICORE_JIT = 0x20000,
	PP_CLR_TASK_KEYWORDS = 0x39,
	/* Runtime-async methods: the chain at a resumption (0x40), suspending and ending. */
	PP_CLR_ASYNC_KEYWORDS = 0x4c,
};

enum { PP_CLR_LEVEL_INFORMATION = 4, PP_CLR_LEVEL_VERBOSE };

enum {
	PP_CLR_GC_START = 1,
	PP_CLR_GC_END = 2,
	PP_CLR_RESTART_END = 3,
	PP_CLR_HEAP_STATS = 4,
	PP_CLR_SUSPEND_END = 8,
	PP_CLR_SUSPEND_BEGIN = 9,
	PP_CLR_ALLOCATION_TICK = 10,
	PP_CLR_BULK_TYPE = 15,
	PP_CLR_FINALIZE_OBJECT = 29,
	PP_CLR_PIN_OBJECT = 33,
	PP_CLR_METHOD_LOAD = 143,
	PP_CLR_METHOD_UNLOAD = 144,
	PP_CLR_JITTING_STARTED = 145,
	PP_CLR_MODULE_LOAD = 152,
	PP_CLR_MODULE_UNLOAD = 153,
	PP_CLR_INLINING_SUCCEEDED = 185,
	PP_CLR_INLINING_FAILED_UTF8 = 186, /* before .NET Core 3 */
	PP_CLR_INLINING_FAILED = 192,
	PP_CLR_MARK = 202,
	PP_CLR_JOIN = 203,
};

enum {
	PP_CLR_PRIVATE_WAIT_BEGIN = 23,
	PP_CLR_PRIVATE_WAIT_END,
	PP_CLR_PRIVATE_MULTICORE_JIT = 201
};

/*
 * Rundown events list what is already loaded, at the start of a session or at its end. Each has the
 * payload of the corresponding load event.
 */
enum {
	PP_CLR_RUNDOWN_METHOD_AT_START = 143,
	PP_CLR_RUNDOWN_METHOD_AT_END = 144,
	PP_CLR_RUNDOWN_MODULE_AT_START = 153,
	PP_CLR_RUNDOWN_MODULE_AT_END = 154,
};

enum { PP_CLR_SESSION_PROCESS_INFO = 1 };
enum { PP_CLR_ASYNC_BUFFER = 1 };

/*
 * A session has one level for all of a provider's events. JIT events need the verbose level, at
 * which the runtime sends allocations, pins and heap details anyway, so those are on by default.
 */
enum {
	PP_CLR_DEFAULT_KINDS = PP_EVENTS_COLLECTIONS | PP_EVENTS_ALLOCATIONS | PP_EVENTS_JIT |
			       PP_EVENTS_PINS | PP_EVENTS_HEAPS,
	PP_CLR_MOST_PROVIDERS = 4,
};

/* Store the providers that give these enum pp_event_kind bits. Returns how many there are. */
size_t pp_clr_providers(unsigned kinds, struct pp_ipc_provider *providers);

#endif
