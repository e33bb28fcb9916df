/*
 * .NET's events, from the runtime to the sinks. Context: the sampler.
 *
 * The runtime is told to trace itself into a file, and that file is memory which the sampler holds.
 * So it never waits for us, and nothing is left on disk.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "format/dotnet/nettrace_frame.h"
#include "format/dotnet/nettrace_secrets.h"
#include "preload/blocking/sys.h"
#include "preload/sampler/record/sink.h"
#include "preload/sampler/record/sink_set.h"
#include "preload/sampler/record/sinks.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

enum {
	WINDOW_SIZE = 1 << 20, /* the runtime's blocks have 100 KB at most */
	WINDOWS_IN_A_ROUND = 4,
	WINDOWS_AT_THE_END = 1024,
	MOST_OPENING_BLOCKS = 1024,
	/*
	 * A high number, so that another process that opens this path is unlikely to overwrite a
	 * file of its own.
	 */
	UNLIKELY_FD = 997,
};

/* The runtime writes ten times a second. */
#define BUSY_PERIOD_NS (100 * PP_MS_NS)
#define LATENESS_NS (3 * BUSY_PERIOD_NS)
#define IDLE_PERIOD_NS (10 * PP_SECOND_NS)

struct eventpipe_buffers {
	uint8_t window[WINDOW_SIZE];
	/* What a sink that joins late must get first: the Trace block and the metadata. */
	struct pp_nettrace_block opening[MOST_OPENING_BLOCKS];
	uint8_t opening_bytes[WINDOW_SIZE];
};

static struct {
	int fd; /* 0 for none */
	uint32_t version;
	uint64_t offset, next_ns, quiet_since_ns;
	struct eventpipe_buffers *storage; /* once the runtime has written */
	size_t opening_count, opening_size;
	pp_sink_set_t has_opening; /* the sinks that have all that the next block depends on */
	uint64_t wanted_until_ns[PP_MAX_SINKS];
} stream;

/* The runtime's next write fails, at which it ends its session. */
static void close_stream(const char *why)
{
	pp_sys(fcntl, stream.fd, F_ADD_SEALS, F_SEAL_GROW);
	pp_sys(close, stream.fd);
	stream.fd = 0;

	if (why)
		pp_note(why, 0);
}

static void put_block(struct pp_sink *sink, const struct pp_nettrace_block *block, bool is_copy,
		      uint64_t time_ns)
{
	pp_sink_put(sink, &(struct pp_record){
				  .type = PP_RECORD_NETTRACE,
				  .time_ns = time_ns,
				  .nettrace = { .block_kind = block->kind,
						.event_kinds = pp_runtimes.eventpipe_kinds,
						.is_copy = is_copy,
						.body = block->body },
			  });
}

static bool is_opening(const struct pp_nettrace_block *block)
{
	return block->kind == PP_NETTRACE_TRACE || block->kind == PP_NETTRACE_METADATA ||
	       block->kind == PP_NETTRACE_TRACE_6 || block->kind == PP_NETTRACE_METADATA_6 ||
	       block->kind == PP_NETTRACE_THREADS_6;
}

/* The reader counts the events that a congested sink missed, by their numbers. */
static void hand_out(const struct pp_nettrace_block *block, uint64_t now_ns)
{
	// One time in all sinks tells a reader of overlapping captures that it is one block.
	uint64_t time_ns = pp_now_ns();

	PP_FOR_EACH_SINK(sink) {
		if (now_ns > stream.wanted_until_ns[sink->index]) {
			pp_sink_set_remove(&stream.has_opening, sink->index);
			continue;
		}
		if (pp_sink_set_add(&stream.has_opening, sink->index)) {
			for (size_t i = 0; i < stream.opening_count; i++)
				put_block(sink, &stream.storage->opening[i], true, time_ns);
		}
		if (!sink->is_congested || is_opening(block))
			put_block(sink, block, false, time_ns);
	}
}

/* Events of a type whose description did not fit are counted as lost by the reader. */
static void keep_opening(struct pp_nettrace_block block)
{
	uint8_t *copy = stream.storage->opening_bytes + stream.opening_size;

	if (stream.opening_count == MOST_OPENING_BLOCKS ||
	    block.body.size > WINDOW_SIZE - stream.opening_size)
		return;
	block.body.data = __builtin_memcpy(copy, block.body.data, block.body.size);
	stream.opening_size += block.body.size;
	stream.storage->opening[stream.opening_count++] = block;
}

/* Hand out the whole blocks of one window. Returns whether there were any. */
static bool read_window(uint64_t now_ns)
{
	long size = pp_sys(pread64, stream.fd, stream.storage->window, WINDOW_SIZE, stream.offset);
	struct pp_cursor rest = pp_cursor_over(stream.storage->window, PP_MAX(size, 0));
	const uint64_t start = stream.offset, end = start + rest.left;
	struct pp_nettrace_block block;
	enum pp_nettrace_step step;

	while ((step = pp_nettrace_take_block(&rest, stream.offset, &stream.version, &block)) ==
	       PP_NETTRACE_GOT_BLOCK) {
		stream.offset = end - rest.left;
		pp_nettrace_mask_secrets(&block);
		if (block.kind != PP_NETTRACE_STACKS)
			hand_out(&block, now_ns);
		if (is_opening(&block))
			keep_opening(block);
	}
	if (stream.offset > start)
		pp_sys(fallocate, stream.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		       stream.offset);
	if (step == PP_NETTRACE_AT_END)
		close_stream(NULL);
	else if (step != PP_NETTRACE_NEEDS_MORE || rest.left == WINDOW_SIZE)
		close_stream(".NET's event stream has an unknown format; collections and "
			     "compilations are missing.");
	return stream.offset > start;
}

/* Returns whether more may be waiting. */
static bool read_windows(uint64_t now_ns, unsigned count)
{
	if (!stream.storage && pp_sys(lseek, stream.fd, 0, SEEK_END) > 0)
		stream.storage = pp_map(sizeof(*stream.storage));
	for (; count > 0 && stream.fd && stream.storage && read_window(now_ns); count--)
		stream.quiet_since_ns = now_ns;
	return count == 0;
}

/* The events of a sink's last moments before a pause arrive after it. */
static void note_demand(uint64_t now_ns)
{
	PP_FOR_EACH_SINK(sink) {
		if (!sink->is_paused)
			stream.wanted_until_ns[sink->index] = now_ns + LATENESS_NS;
	}
}

static uint64_t poll_stream(uint64_t now_ns)
{
	if (!stream.fd)
		return PP_NEVER;
	note_demand(now_ns);
	if (now_ns >= stream.next_ns)
		stream.next_ns =
			now_ns + (read_windows(now_ns, WINDOWS_IN_A_ROUND) ? 0 : BUSY_PERIOD_NS);
	// A quiet stream, as in any program that is not .NET, is left to rounds with other causes.
	return stream.next_ns + PP_MIN(now_ns - stream.quiet_since_ns, IDLE_PERIOD_NS);
}

static void open_stream(void)
{
	/* The runtime reads the variables once, so only the first stream can be of use. */
	if (pp_runtimes.eventpipe_kinds == 0 || pp_runtimes.eventpipe_fd != 0 ||
	    pp_process.fork_depth > 0)
		return;
	long first = pp_sys(memfd_create, "preprof-events", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (first < 0)
		return;
	long fd = pp_sys(fcntl, first, F_DUPFD_CLOEXEC,
			 PP_MIN(pp_limit(RLIMIT_NOFILE) - 1, UNLIKELY_FD));

	pp_sys(close, first);
	stream.fd = pp_runtimes.eventpipe_fd = (int)PP_MAX(fd, 0);
	stream.quiet_since_ns = pp_now_ns();
}

static void catch_up(void)
{
	if (!stream.fd)
		return;
	note_demand(pp_now_ns());
	read_windows(pp_now_ns(), WINDOWS_AT_THE_END);
}

static void finish_stream(enum pp_detach_reason reason)
{
	catch_up();
	if (stream.fd && reason != PP_DETACH_EXEC)
		close_stream(
			reason == PP_DETACH_SUSPEND && stream.storage
				? ".NET's events end where the program called unshare or setns."
				: NULL);
}

/* A runtime does not survive a fork. */
static void forget_stream(void)
{
	stream = (typeof(stream)){ 0 };
}

static void sink_opened(struct pp_sink *sink)
{
	stream.wanted_until_ns[sink->index] = 0;
}

static void sink_closing(struct pp_sink *sink __attribute__((unused)))
{
	catch_up();
}

const struct pp_component pp_component_eventpipe = {
	.sampler_after_fork = forget_stream,
	.attach = open_stream,
	.detach = finish_stream,
	.poll = poll_stream,
	.sink_opened = sink_opened,
	.sink_closing = sink_closing,
};
