/*
 * The input is the records of a growing file, each of which is read at a time of its own. Its size
 * picks how many of them stay recent. Now and then what is kept is shown as `preprof top` shows it.
 */
#include "analyze/input/recent_records.h"
#include "analyze/passes/pipeline.h"
#include "format/readers/stream_read.h"
#include "format/stream/encode.h"
#include "output/views/top_view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzzed_window {
	struct pp_recent_records *recent;
	uint64_t now_ns, length_ns;
};

static void show_window(const struct fuzzed_window *window)
{
	struct pp_recording *recording = pp_recording_create();
	uint64_t from_ns = window->now_ns;
	FILE *out = fopen("/dev/null", "we");

	pp_recent_records_replay(window->recent, recording, "input", &from_ns);
	pp_recording_finish(recording);

	g_autoptr(pp_top_picture) picture = pp_top_picture_create(pp_profile_build(
		recording, &(struct pp_load_options){ .functions_only = true }, NULL));

	pp_top_print(picture, window->now_ns % 3, &(struct pp_terminal){ out, 40, false });
	fclose(out);
}

static bool step_window(struct fuzzed_window *window)
{
	window->now_ns++;
	pp_recent_records_expire(window->recent,
				 window->now_ns - MIN(window->now_ns, window->length_ns));
	if (window->now_ns % 32 == 0)
		show_window(window);
	return true;
}

static bool add_record(void *context, const struct pp_record *record)
{
	struct fuzzed_window *window = context;

	pp_recent_records_add(window->recent, record, window->now_ns);
	return step_window(window);
}

static bool add_sample(void *context, const struct pp_stream_sample *sample, uint32_t shared)
{
	struct fuzzed_window *window = context;

	pp_recent_records_add_sample(window->recent, sample, shared, window->now_ns);
	return step_window(window);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_record process = { .type = PP_RECORD_PROCESS,
					   .time_ns = 1,
					   .process.pid = 1 };
	g_autofree uint8_t *file = g_malloc(size + 64);
	uint8_t *block = pp_stream_put_header(file);
	uint8_t *end = pp_stream_put_record(block + PP_BLOCK_HEADER_SIZE, &process);

	if (size == 0)
		return 0;
	end = mempcpy(end, data, size);
	pp_stream_seal_block(block, end - block - PP_BLOCK_HEADER_SIZE);

	struct fuzzed_window window = { pp_recent_records_create(), 0, size % 8 };
	FILE *in = fmemopen(file, end - file, "rb");
	struct pp_stream_follower *follower = pp_stream_follower_create(
		in, &(struct pp_stream_visitor){ add_record, add_sample, &window });

	pp_stream_follow(follower);
	show_window(&window);
	pp_stream_follower_destroy(follower);
	fclose(in);
	pp_recent_records_destroy(window.recent);
	return 0;
}
