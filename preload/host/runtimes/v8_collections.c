#include "preload/host/runtimes/v8_collections.h"

#include "preload/host/runtimes/v8_build.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

/* v8::GCType and v8::GCCallbackFlags, of v8-callbacks.h. The other types are not collections. */
enum { SCAVENGE = 1, MINOR_MARK_SWEEP = 2, MARK_SWEEP_COMPACT = 4 };
enum { IS_FORCED = 4, IS_LAST_RESORT = 16, IS_FOR_EXTERNAL_MEMORY = 32 };

/* v8::HeapStatistics, which has grown with the versions. */
struct v8_heap_statistics {
	size_t total, executable, physical, available, used;
	size_t rest[59];
};

typedef void v8_callback_fn(void *isolate, int type, int flags);

/* Methods of v8::Isolate. */
void v8_add_prologue(void *isolate, v8_callback_fn *callback, int types)
	PP_V8("_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_");
void v8_add_epilogue(void *isolate, v8_callback_fn *callback, int types)
	PP_V8("_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEES2_");
void v8_heap_statistics(void *isolate, struct v8_heap_statistics *statistics_ret)
	PP_V8("_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE");

/* node gives each isolate a thread of its own. V8 calls no callbacks for a nested collection. */
static __thread struct {
	uint64_t start_ns;
	int64_t before_bytes, after_bytes; /* in use; the second after the collection before */
} collection;

static int64_t used_bytes(void *isolate)
{
	struct v8_heap_statistics statistics = { 0 };

	v8_heap_statistics(isolate, &statistics);
	return statistics.used;
}

static const char *reason_of(int flags)
{
	if (flags & IS_FORCED)
		return "Induced";
	if (flags & IS_LAST_RESORT)
		return "LowMemory";
	return flags & IS_FOR_EXTERNAL_MEMORY ? "ExternalMemory" : "";
}

static void begin(void *isolate, int type __attribute__((unused)),
		  int flags __attribute__((unused)))
{
	if (!pp_is_active())
		return;
	collection.before_bytes = used_bytes(isolate);
	collection.start_ns = pp_now_ns();
}

static void end(void *isolate, int type, int flags)
{
	if (!pp_is_active() || !collection.start_ns)
		return;
	struct pp_record record = {
		.type = PP_RECORD_COLLECTION,
		.time_ns = pp_now_ns(),
		.collection = { .runtime = PP_RUNTIME_NODE,
				.start_ns = collection.start_ns,
				.tid = pp_sys(gettid),
				.type = PP_COLLECTION_BLOCKING,
				.generation = pp_known(type == MARK_SWEEP_COMPACT),
				.allocated_bytes = pp_known(PP_MAX(
					collection.before_bytes - collection.after_bytes, 0)),
				.reason = pp_text_bytes(reason_of(flags)) },
	};

	collection.start_ns = 0;
	collection.after_bytes = used_bytes(isolate);
	record.collection.heap_after_bytes = pp_known(collection.after_bytes);
	pp_queue_put(&record);
}

void pp_v8_collections_listen(void *isolate)
{
	const int types = SCAVENGE | MINOR_MARK_SWEEP | MARK_SWEEP_COMPACT;

	if (!(pp_process.settings.events & PP_EVENTS_COLLECTIONS) || !v8_add_prologue ||
	    !v8_add_epilogue || !v8_heap_statistics)
		return;
	collection.after_bytes = used_bytes(isolate);
	v8_add_prologue(isolate, begin, types);
	v8_add_epilogue(isolate, end, types);
}
