#include "preload/sampler/record/sink.h"

#include <sys/utsname.h>

#include "format/stream/encode.h"
#include "format/stream/machine.h"
#include "format/stream/parity.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/proc/cpu_time.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"

/* A reader loses the block that a cut is in, so blocks are small. */
enum { BLOCK_SIZE = 4 << 10, BUFFER_SIZE = 48 << 10 };

/*
 * Damage that a PARITY cannot undo also costs the samples up to the next RESET, since each is coded
 * against those before. But a RESET makes the next samples larger, so the gap grows with the
 * stream.
 */
enum { LEAST_RESET_GAP = 8 << 10, MOST_RESET_GAP = 128 << 10, RESET_GAP_DIVISOR = 8 };

uint32_t pp_sink_resets;

struct pp_sink_stream {
	uint64_t cpu_since_ns, sampler_cpu_since_ns, progress_ns;
	uint64_t lost_samples, lost_ns;
	uint64_t sample_bytes,
		reset_at_bytes;	 /* all samples so far; that sum at the latest RESET */
	uint32_t uid;		 /* in PROCESS */
	uint32_t stated_rate_hz; /* 0 before the first SETTINGS */
	bool stated_paused;
	bool has_news;	      /* since its latest PROGRESS */
	uint8_t *block, *end; /* of the block that is being filled */
	uint8_t buffer[BUFFER_SIZE];
	struct pp_sample_coder coder;
	struct pp_parity parity;
};

static void begin_block(struct pp_sink_stream *stream, uint8_t *at)
{
	stream->block = at;
	stream->end = at + PP_BLOCK_HEADER_SIZE;
}

static void end_block(struct pp_sink_stream *stream)
{
	size_t size = stream->end - stream->block - PP_BLOCK_HEADER_SIZE;

	if (size > 0) {
		pp_stream_seal_block(stream->block, size);
		pp_parity_add(&stream->parity, stream->block, PP_BLOCK_HEADER_SIZE + size);
		begin_block(stream, stream->end);
	}
}

void pp_sink_flush(struct pp_sink *sink)
{
	struct pp_sink_stream *stream = sink->stream;

	end_block(stream);
	if (stream->block > stream->buffer)
		sink->write(sink, stream->buffer, stream->block - stream->buffer);
	begin_block(stream, stream->buffer);
}

static void end_group(struct pp_sink *sink)
{
	struct pp_sink_stream *stream = sink->stream;

	end_block(stream);
	if (stream->end - stream->buffer + PP_PARITY_BLOCK_BOUND > BUFFER_SIZE)
		pp_sink_flush(sink);
	begin_block(stream, pp_parity_put_block(stream->block, &stream->parity));
}

/* False if `size` is more than the buffer holds. */
static bool make_room(struct pp_sink *sink, size_t size)
{
	struct pp_sink_stream *stream = sink->stream;

	size += 2 * PP_BLOCK_HEADER_SIZE;
	stream->has_news = true;
	if (stream->end - stream->block >= BLOCK_SIZE)
		end_block(stream);
	if (stream->end == stream->block + PP_BLOCK_HEADER_SIZE &&
	    pp_parity_is_due(&stream->parity))
		end_group(sink);
	if (stream->end - stream->buffer + size > BUFFER_SIZE)
		pp_sink_flush(sink);
	return stream->end - stream->buffer + size <= BUFFER_SIZE;
}

void pp_sink_put(struct pp_sink *sink, const struct pp_record *record)
{
	size_t size = pp_stream_record_size(record);

	if (make_room(sink, size)) {
		sink->stream->end = pp_stream_put_record(sink->stream->end, record);
		return;
	}
	uint8_t *block = size <= PP_BLOCK_MAX_SIZE ? pp_map(PP_BLOCK_HEADER_SIZE + size) : NULL;

	if (!block) {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
		return;
	}
	pp_stream_put_record(block + PP_BLOCK_HEADER_SIZE, record);
	pp_stream_seal_block(block, size);
	pp_parity_add(&sink->stream->parity, block, PP_BLOCK_HEADER_SIZE + size);
	sink->write(sink, block, PP_BLOCK_HEADER_SIZE + size);
	pp_unmap(block, PP_BLOCK_HEADER_SIZE + size);
}

_Static_assert(PP_STREAM_SAMPLE_BOUND(PP_STACK_MAX_FRAMES) + 3 * PP_BLOCK_HEADER_SIZE <=
		       BUFFER_SIZE,
	       "the deepest sample fits");

void pp_sink_put_sample(struct pp_sink *sink, const struct pp_stream_sample *sample,
			uint32_t shared)
{
	struct pp_sink_stream *stream = sink->stream;

	make_room(sink, PP_STREAM_SAMPLE_BOUND(sample->depth - shared));
	uint8_t *start = stream->end;

	stream->end = pp_stream_put_sample(start, &stream->coder, sample, shared);
	stream->sample_bytes += stream->end - start;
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

static void reset_if_due(struct pp_sink *sink)
{
	struct pp_sink_stream *stream = sink->stream;
	uint64_t gap = PP_MAX(stream->sample_bytes / RESET_GAP_DIVISOR, LEAST_RESET_GAP);

	if (stream->sample_bytes - stream->reset_at_bytes < PP_MIN(gap, MOST_RESET_GAP))
		return;
	pp_sink_put(sink, &(struct pp_record){ .type = PP_RECORD_RESET });
	__builtin_memset(&stream->coder, 0, sizeof(stream->coder));
	stream->reset_at_bytes = stream->sample_bytes;
	pp_sink_resets++;
}

/* The few records that end a stream come after this, and nothing depends on them. */
static void end_last_group(struct pp_sink *sink)
{
	if (sink->stream->sample_bytes > 0)
		end_group(sink);
}

void pp_sink_put_progress(struct pp_sink *sink, bool is_last)
{
	/* In wall mode it is what makes the open samples grow. */
	bool is_due = sink->stream->has_news || sink->mode == PP_MODE_WALL ||
		      pp_now_ns() >= sink->stream->progress_ns + PP_SECOND_NS;

	if (is_last)
		end_last_group(sink);
	if (is_last || (is_due && !sink->is_paused && !sink->is_congested))
		put_progress(sink);
	if (!is_last)
		reset_if_due(sink);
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
	begin_block(stream, pp_stream_put_header(stream->buffer));
	put_process(sink);
	return true;
}

void pp_sink_end(struct pp_sink *sink, enum pp_end_reason reason, int wait_status)
{
	end_last_group(sink);
	put_progress(sink);
	pp_sink_put(sink, &(struct pp_record){ .type = PP_RECORD_END,
					       .time_ns = pp_now_ns(),
					       .end = { reason, wait_status } });
	pp_sink_flush(sink);
	pp_unmap(sink->stream, sizeof(*sink->stream));
	sink->stream = NULL;
}
