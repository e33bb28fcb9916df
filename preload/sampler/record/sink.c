#include "preload/sampler/record/sink.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "preload/host/start/run.h"
#include "preload/sampler/engines/engine.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/scan/thread_scan.h"
#include "preload/sampler/wall/wall.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/record_queue.h"

/* Damage costs a reader the block that it is in, so blocks are small. */
enum { BLOCK_SIZE = 4 << 10, BUFFER_SIZE = 48 << 10 };

struct pp_sink_state {
	uint64_t cpu_since_ns, sampler_cpu_since_ns, progress_ns;
	uint64_t lost_samples, lost_ns;
	uint32_t stated_rate_hz;
	bool has_news; /* since its latest PROGRESS */
	uint8_t *block, *end;
	uint8_t buffer[BUFFER_SIZE];
	struct pp_sample_coder coder;
};

static struct pp_sink *sinks[PP_MAX_SINKS];
static uint32_t sink_bits, rate_hz;
static bool is_plan_stale;

#define FOR_EACH_SINK(sink, bits)                                                                  \
	for (struct pp_sink * (sink) = sink_from(0, bits); (sink);                                 \
	     (sink) = sink_from((sink)->index + 1, bits))

static struct pp_sink *sink_from(unsigned index, uint32_t bits)
{
	bits = (bits & sink_bits) >> index;
	return bits ? sinks[index + __builtin_ctz(bits)] : NULL;
}

static void begin_block(struct pp_sink_state *state, uint8_t *at)
{
	state->block = at;
	state->end = at + PP_BLOCK_HEADER_SIZE;
}

static void end_block(struct pp_sink_state *state)
{
	size_t size = state->end - state->block - PP_BLOCK_HEADER_SIZE;

	if (size > 0) {
		pp_stream_seal_block(state->block, size);
		begin_block(state, state->end);
	}
}

static void flush(struct pp_sink *sink)
{
	struct pp_sink_state *state = sink->state;

	end_block(state);
	if (state->block > state->buffer)
		sink->take(sink, state->buffer, state->block - state->buffer);
	begin_block(state, state->buffer);
}

/* False if `size` is more than the buffer holds. */
static bool make_room(struct pp_sink *sink, size_t size)
{
	struct pp_sink_state *state = sink->state;

	size += 2 * PP_BLOCK_HEADER_SIZE;
	state->has_news = true;
	if (state->end - state->block >= BLOCK_SIZE)
		end_block(state);
	if (state->end - state->buffer + size > BUFFER_SIZE)
		flush(sink);
	return state->end - state->buffer + size <= BUFFER_SIZE;
}

void pp_sink_put(struct pp_sink *sink, const struct pp_record *record)
{
	size_t size = pp_stream_record_size(record);

	if (make_room(sink, size)) {
		sink->state->end = pp_stream_put_record(sink->state->end, record);
		return;
	}
	uint8_t *block = size <= PP_BLOCK_MAX_SIZE ? pp_map(PP_BLOCK_HEADER_SIZE + size) : NULL;

	if (!block) {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
		return;
	}
	pp_stream_put_record(block + PP_BLOCK_HEADER_SIZE, record);
	pp_stream_seal_block(block, size);
	sink->take(sink, block, PP_BLOCK_HEADER_SIZE + size);
	pp_unmap(block, PP_BLOCK_HEADER_SIZE + size);
}

void pp_sinks_put(const struct pp_record *record)
{
	FOR_EACH_SINK(sink, UINT32_MAX)
	pp_sink_put(sink, record);
	PP_COMPONENTS_CALL(observe, record);
}

static void put_thread(struct pp_sink *sink, struct pp_thread *thread, uint64_t time_ns)
{
	pp_sink_put(sink, &(struct pp_record){
				  .type = PP_RECORD_THREAD,
				  .time_ns = time_ns,
				  .thread = { .tid = thread->tid,
					      .name = pp_text_bytes(thread->watch.name) },
			  });
}

void pp_sinks_put_sample(struct pp_thread *thread, const struct pp_stream_sample *sample,
			 uint32_t shared)
{
	struct pp_watch *watch = &thread->watch;
	uint32_t had_latest = watch->latest_in;

	if (thread->state & PP_THREAD_SUPERSEDED)
		return;
	watch->latest_in = 0;
	FOR_EACH_SINK(sink, UINT32_MAX)
	{
		struct pp_sink_state *state = sink->state;
		uint32_t bit = 1 << sink->index, known = had_latest & bit ? shared : 0;

		if (sink->is_paused ||
		    (sink->mode == PP_MODE_CPU && sample->activity != PP_RUNNING))
			continue;
		if (sink->is_congested) {
			state->lost_samples++;
			state->lost_ns += sample->weight;
			continue;
		}
		if (!(watch->known_in & bit))
			put_thread(sink, thread, thread->start_ns);
		PP_COMPONENTS_CALL(sink_frames, sink, sample->frames + known,
				   sample->depth - known);
		make_room(sink, pp_stream_sample_bound(sample->depth - known));
		state->end = pp_stream_put_sample(state->end, &state->coder, sample, known);
		watch->known_in |= bit;
		watch->latest_in |= bit;
		watch->open_in |= sample->flags & PP_SAMPLE_OPEN ? bit : 0;
	}
}

_Static_assert(64 + 9 * PP_STACK_MAX_FRAMES + 3 * PP_BLOCK_HEADER_SIZE <= BUFFER_SIZE,
	       "the deepest sample fits");

void pp_sinks_end_sample(struct pp_thread *thread, uint64_t time_ns, uint64_t weight_ns)
{
	FOR_EACH_SINK(sink, UINT32_MAX)
	{
		if (thread->watch.open_in & 1 << sink->index)
			pp_sink_put(sink, &(struct pp_record){
						  .type = PP_RECORD_SAMPLE_END,
						  .time_ns = time_ns,
						  .sample_end = { .tid = thread->tid,
								  .weight_ns = weight_ns },
					  });
		else if (!sink->is_paused && sink->mode == PP_MODE_WALL)
			sink->state->lost_ns += weight_ns - thread->watch.wall.wait_weight_ns;
	}
	thread->watch.open_in = 0;
}

static uint32_t sinks_that_know(const struct pp_thread *thread)
{
	return thread->state & PP_THREAD_SUPERSEDED ? 0 : thread->watch.known_in;
}

void pp_sinks_rename_thread(struct pp_thread *thread)
{
	FOR_EACH_SINK(sink, sinks_that_know(thread))
	put_thread(sink, thread, pp_now_ns());
}

void pp_sinks_end_thread(struct pp_thread *thread, uint64_t time_ns)
{
	FOR_EACH_SINK(sink, sinks_that_know(thread))
	pp_sink_put(sink, &(struct pp_record){ .type = PP_RECORD_THREAD_END,
					       .time_ns = time_ns,
					       .thread.tid = thread->tid });
}

static void put_count(struct pp_sink *sink, enum pp_counter counter, uint64_t *amount)
{
	if (*amount > 0)
		pp_sink_put(sink, &(struct pp_record){
					  .type = PP_RECORD_COUNT,
					  .time_ns = pp_now_ns(),
					  .count = { .counter = counter, .amount = *amount },
				  });
	*amount = 0;
}

static void put_progress(struct pp_sink *sink)
{
	struct pp_sink_state *state = sink->state;
	uint64_t sampler_ns = pp_sampler_cpu_ns() - state->sampler_cpu_since_ns;
	uint64_t all_ns = pp_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - state->cpu_since_ns;

	put_count(sink, PP_COUNT_LOST_SAMPLES, &state->lost_samples);
	put_count(sink, PP_COUNT_LOST_NS, &state->lost_ns);
	state->progress_ns = pp_now_ns();
	pp_sink_put(sink, &(struct pp_record){
				  .type = PP_RECORD_PROGRESS,
				  .time_ns = state->progress_ns,
				  .progress = { .cpu_ns = all_ns - PP_MIN(all_ns, sampler_ns),
						.sampler_cpu_ns = sampler_ns },
			  });
	state->has_news = false;
}

void pp_sinks_put_progress(bool is_last)
{
	uint64_t now_ns = pp_now_ns();

	FOR_EACH_SINK(sink, UINT32_MAX)
	{
		bool is_due = sink->state->has_news || sink->mode == PP_MODE_WALL ||
			      now_ns >= sink->state->progress_ns + PP_SECOND_NS;

		if (is_last || (is_due && !sink->is_paused && !sink->is_congested))
			put_progress(sink);
	}
}

void pp_sinks_flush(void)
{
	FOR_EACH_SINK(sink, UINT32_MAX)
	flush(sink);
}

/* What a sink states is the rate at which the process is sampled, which another may have raised. */
static void put_settings(struct pp_sink *sink)
{
	sink->state->stated_rate_hz = sink->is_paused ? sink->rate_hz : rate_hz;
	pp_sink_put(sink, &(struct pp_record){
				  .type = PP_RECORD_SETTINGS,
				  .time_ns = pp_now_ns(),
				  .settings = { .mode = sink->mode,
						.rate_hz = sink->state->stated_rate_hz,
						.engine = pp_process.settings.engine,
						.is_paused = sink->is_paused },
			  });
}

static void plan(struct pp_sink *changed)
{
	bool is_wall = false;

	rate_hz = 0;
	FOR_EACH_SINK(sink, UINT32_MAX)
	{
		rate_hz = sink->is_paused ? rate_hz : PP_MAX(rate_hz, sink->rate_hz);
		is_wall |= !sink->is_paused && sink->mode == PP_MODE_WALL;
	}
	FOR_EACH_SINK(sink, UINT32_MAX)
	{
		if (sink == changed || (!sink->is_paused && sink->state->stated_rate_hz != rate_hz))
			put_settings(sink);
	}
	uint64_t period_ns = rate_hz > 0 ? PP_SECOND_NS / rate_hz : 0;

	if (period_ns != pp_plan.period_ns || is_wall != pp_plan.is_wall) {
		pp_plan_set(period_ns, is_wall);
		pp_wall_restart();
		pp_scan_threads(pp_now_ns());
	}
}

void pp_sink_update(struct pp_sink *sink)
{
	plan(sink);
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
			     .is_fork = pp_process.is_fork,
			     .uid = pp_sys(SYS_geteuid),
			     .tick_ns = pp_process.tick_ns,
			     .start_ns = pp_process.start_ns,
			     .piece = sink->piece,
			     .arguments = pp_process.arguments,
			     .folder = pp_text_bytes(pp_process.folder) },
	};

	pp_sys(SYS_uname, &names);
	record.process.host_name = pp_text_bytes(names.nodename);
	pp_sink_put(sink, &record);
}

bool pp_sink_open(struct pp_sink *sink)
{
	unsigned index = __builtin_ctz(~sink_bits);
	struct pp_sink_state *state = index < PP_MAX_SINKS ? pp_map(sizeof(*state)) : NULL;

	if (!state)
		return false;
	/* A process's first sink gets what was said before it was there. */
	if (sink_bits != 0 || pp_plan.period_ns > 0)
		pp_scan_flush();
	sink->state = state;
	sink->index = index;
	state->sampler_cpu_since_ns = pp_sampler_cpu_ns();
	state->cpu_since_ns = pp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	begin_block(state, pp_stream_put_header(state->buffer));
	sinks[index] = sink;
	sink_bits |= 1 << index;
	put_process(sink);
	plan(sink);
	PP_COMPONENTS_CALL(sink_opened, sink);
	flush(sink);
	return true;
}

void pp_sink_close(struct pp_sink *sink, enum pp_end_reason reason, int wait_status)
{
	uint16_t others = ~(1 << sink->index);

	if (!sink->state)
		return;
	pp_scan_flush();
	PP_COMPONENTS_CALL(sink_closing, sink);
	put_progress(sink);
	pp_sink_put(sink, &(struct pp_record){
				  .type = PP_RECORD_END,
				  .time_ns = pp_now_ns(),
				  .end = { .reason = reason, .status = wait_status },
			  });
	flush(sink);
	sink_bits &= others;
	pp_unmap(sink->state, sizeof(*sink->state));
	sink->state = NULL;
	if (reason == PP_END_EXIT)
		return;
	PP_FOR_EACH_THREAD(thread) {
		if (thread->state & PP_THREAD_TRACKED) {
			thread->watch.known_in &= others;
			thread->watch.latest_in &= others;
			thread->watch.open_in &= others;
		}
	}
	is_plan_stale = true;
}

void pp_sinks_close(enum pp_end_reason reason, int wait_status)
{
	FOR_EACH_SINK(sink, UINT32_MAX)
	pp_sink_close(sink, reason, wait_status);
}

/* Not at each close, since a piece that follows at once should find the sources running. */
void pp_sinks_replan(void)
{
	if (is_plan_stale)
		plan(NULL);
	is_plan_stale = false;
}

void pp_sinks_after_fork(void)
{
	sink_bits = 0;
}
