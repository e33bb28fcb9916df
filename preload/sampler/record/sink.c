#include "preload/sampler/record/sink.h"

#include <sys/utsname.h>

#include "format/stream/machine.h"
#include "format/stream/writer.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/proc/cpu_time.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"

uint32_t pp_sink_resets;

struct pp_sink_stream {
	uint64_t cpu_since_ns, sampler_cpu_since_ns, progress_ns;
	uint64_t lost_samples, lost_ns;
	uint32_t uid;		 /* in PROCESS */
	uint32_t stated_rate_hz; /* 0 before the first SETTINGS */
	bool stated_paused;
	bool has_news; /* since its latest PROGRESS */
	struct pp_stream_writer writer;
};

static void hand_over(void *context, const uint8_t *bytes, size_t size)
{
	struct pp_sink *sink = context;

	sink->write(sink, bytes, size);
}

void pp_sink_flush(struct pp_sink *sink)
{
	pp_writer_flush(&sink->stream->writer);
}

void pp_sink_put(struct pp_sink *sink, const struct pp_record *record)
{
	sink->stream->has_news = true;
	if (pp_writer_put(&sink->stream->writer, record))
		return;
	size_t size = pp_stream_record_size(record);
	uint8_t *block = size <= PP_BLOCK_MAX_SIZE ? pp_map(PP_BLOCK_HEADER_SIZE + size) : NULL;

	if (!block) {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
		return;
	}
	pp_writer_put_alone(&sink->stream->writer, record, block);
	pp_unmap(block, PP_BLOCK_HEADER_SIZE + size);
}

void pp_sink_put_sample(struct pp_sink *sink, const struct pp_stream_sample *sample,
			uint32_t shared)
{
	sink->stream->has_news = true;
	pp_writer_put_sample(&sink->stream->writer, sample, shared);
}

void pp_sink_count_lost(struct pp_sink *sink, uint64_t samples, uint64_t time_ns)
{
	sink->stream->lost_samples += samples;
	sink->stream->lost_ns += time_ns;
}

static void put_count(struct pp_sink *sink, enum pp_counter counter, uint64_t *amount)
{
	if (*amount == 0)
		return;
	struct pp_record record = pp_counter_record(counter, *amount);

	pp_sink_put(sink, &record);
	*amount = 0;
}

static void put_progress(struct pp_sink *sink)
{
	struct pp_sink_stream *stream = sink->stream;
	uint64_t sampler_ns = pp_sampler_cpu_ns() - stream->sampler_cpu_since_ns;
	uint64_t all_ns = pp_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - stream->cpu_since_ns;
	long uid = pp_sys(geteuid);

	put_count(sink, PP_COUNT_LOST_SAMPLES, &stream->lost_samples);
	put_count(sink, PP_COUNT_LOST_NS, &stream->lost_ns);
	stream->progress_ns = pp_now_ns();
	pp_sink_put(sink,
		    &(struct pp_record){
			    .type = PP_RECORD_PROGRESS,
			    .time_ns = stream->progress_ns,
			    .progress = { .cpu_ns = all_ns - PP_MIN(all_ns, sampler_ns),
					  .sampler_cpu_ns = sampler_ns,
					  .new_uid = uid == stream->uid ? 0 : PP_MAX(uid, 0) },
		    });
	stream->has_news = false;
}

void pp_sink_put_progress(struct pp_sink *sink, bool is_last)
{
	/* In wall mode it is what makes the open samples grow. */
	bool is_due = sink->stream->has_news || sink->mode == PP_MODE_WALL ||
		      pp_now_ns() >= sink->stream->progress_ns + PP_SECOND_NS;

	if (is_last)
		pp_writer_end_last_group(&sink->stream->writer);
	if (is_last || (is_due && !sink->is_paused && !sink->is_congested))
		put_progress(sink);
	if (!is_last && pp_writer_reset_if_due(&sink->stream->writer))
		pp_sink_resets++;
}

void pp_sink_put_settings(struct pp_sink *sink, uint32_t rate_hz)
{
	struct pp_sink_stream *stream = sink->stream;

	rate_hz = sink->is_paused ? sink->rate_hz : rate_hz;
	if (stream->stated_rate_hz == rate_hz && stream->stated_paused == sink->is_paused)
		return;
	stream->stated_rate_hz = rate_hz;
	stream->stated_paused = sink->is_paused;
	pp_sink_put(sink, &(struct pp_record){
				  .type = PP_RECORD_SETTINGS,
				  .time_ns = pp_now_ns(),
				  .settings = { .mode = sink->mode,
						.rate_hz = rate_hz,
						.engine = pp_process.settings.engine,
						.is_paused = sink->is_paused },
			  });
}

static void put_process(struct pp_sink *sink)
{
	struct utsname names = { 0 };
	struct pp_record record = {
		.type = PP_RECORD_PROCESS,
		.time_ns = pp_now_ns(),
		.process = { .pid = pp_process.pid,
			     .parent_pid = pp_process.parent_pid,
			     .realtime_ns = pp_clock_ns(CLOCK_REALTIME),
			     .is_fork = pp_process.fork_depth > 0,
			     .uid = sink->stream->uid,
			     .tick_ns = pp_process.tick_ns,
			     .start_ns = pp_process.start_ns,
			     .piece = sink->piece,
			     .machine = PP_OWN_MACHINE,
			     .arguments = pp_process.arguments,
			     .folder = pp_text_bytes(pp_process.folder) },
	};

	pp_sys(uname, &names);
	record.process.host_name = pp_text_bytes(names.nodename);
	pp_sink_put(sink, &record);
}

bool pp_sink_begin(struct pp_sink *sink)
{
	struct pp_sink_stream *stream = pp_map(sizeof(*stream));

	if (!stream)
		return false;
	sink->stream = stream;
	stream->uid = pp_sys(geteuid);
	stream->sampler_cpu_since_ns = pp_sampler_cpu_ns();
	stream->cpu_since_ns = pp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	pp_writer_begin(&stream->writer, hand_over, sink);
	put_process(sink);
	return true;
}

void pp_sink_end(struct pp_sink *sink, enum pp_end_reason reason, int wait_status)
{
	pp_writer_end_last_group(&sink->stream->writer);
	put_progress(sink);
	pp_sink_put(sink, &(struct pp_record){ .type = PP_RECORD_END,
					       .time_ns = pp_now_ns(),
					       .end = { reason, wait_status } });
	pp_sink_flush(sink);
	pp_unmap(sink->stream, sizeof(*sink->stream));
	sink->stream = NULL;
}
