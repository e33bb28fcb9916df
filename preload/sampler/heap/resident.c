#include "preload/sampler/heap/resident.h"

#include "format/text.h"
#include "preload/sampler/proc/threads.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/wake.h"

/* The file has counts of pages: all that are mapped, the resident, and the shared among those. */
static bool read_statm(struct pp_resident_record *resident_ret)
{
	char text[128];
	const char *at = text;

	if (pp_proc_thread_read(pp_sampler_tid, "statm", text, sizeof(text)) <= 0)
		return false;
	pp_take_number(&at, 10);
	uint64_t pages = pp_take_number(&at, 10), shared_pages = pp_take_number(&at, 10);

	*resident_ret = (struct pp_resident_record){ pages * pp_process.page_size,
						     (pages - PP_MIN(pages, shared_pages)) *
							     pp_process.page_size };
	return true;
}

void pp_resident_write(pp_sink_set_t sinks)
{
	static struct pp_resident_record latest;
	static pp_sink_set_t sent_to;
	struct pp_record record = { .type = PP_RECORD_RESIDENT, .time_ns = pp_now_ns() };

	if (!read_statm(&record.resident))
		return;
	if (record.resident.bytes != latest.bytes ||
	    record.resident.anonymous_bytes != latest.anonymous_bytes)
		sent_to = 0;
	latest = record.resident;
	PP_FOR_EACH_SINK(sink) {
		if (pp_sink_set_has(sinks, sink->index) && pp_sink_set_add(&sent_to, sink->index))
			pp_sink_put(sink, &record);
	}
}
