/* The window on a growing run: what it keeps, what it lets go, and that it agrees with the file. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/base/standing_code.h"
#include "analyze/base/temp_dir.h"
#include "analyze/input/run_window.h"
#include "analyze/passes/symbol_cache.h"
#include "format/stream/layout.h"
#include "tests/fuzz/recent_records.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"

#define SECOND UINT64_C(1000000000)

/* An id that no process has. */
enum { PID = 1 << 23 };

/* A run of one file, whose clock is the reader's. */
struct made_run {
	struct pp_temp_dir *folder;
	char *path;
	int fd;
	uint8_t block[1 << 16], *end;
	struct pp_sample_coder coder;
	struct pp_run_window *window;
	struct pp_symbol_cache *symbols;
};

static void put(struct made_run *run, struct pp_record record)
{
	run->end = pp_stream_put_record(run->end, &record);
}

static void put_sample(struct made_run *run, struct pp_stream_sample sample, uint32_t shared)
{
	run->end = pp_stream_put_sample(run->end, &run->coder, &sample, shared);
}

/* Read it a byte before its end too, which must make no difference. */
static void advance(struct made_run *run, uint64_t from_ns, uint64_t now_ns)
{
	ssize_t size = run->end - run->block;

	if (size > PP_BLOCK_HEADER_SIZE) {
		pp_stream_seal_block(run->block, size - PP_BLOCK_HEADER_SIZE);
		ck_assert_int_eq(write(run->fd, run->block, size - 1), size - 1);
		pp_run_window_advance(run->window, from_ns, now_ns);
		ck_assert_int_eq(write(run->fd, run->end - 1, 1), 1);
	}
	run->end = run->block + PP_BLOCK_HEADER_SIZE;
	pp_run_window_advance(run->window, from_ns, now_ns);
}

static struct made_run *run_create(void)
{
	struct made_run *run = g_new0(struct made_run, 1);

	run->folder = pp_temp_dir_create(NULL);
	run->path = g_build_filename(run->folder->path, "1-1.preprof", NULL);
	run->fd = open(run->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	run->window = pp_run_window_create(run->folder->path);
	run->symbols = pp_symbol_cache_create();
	pp_run_window_advance(run->window, 0, 0);
	pp_stream_put_header(run->block);
	ck_assert_int_eq(write(run->fd, run->block, PP_STREAM_HEADER_SIZE), PP_STREAM_HEADER_SIZE);
	run->end = run->block + PP_BLOCK_HEADER_SIZE;
	put(run, (struct pp_record){ .type = PP_RECORD_PROCESS, .time_ns = 1, .process.pid = PID });
	return run;
}

static void run_destroy(struct made_run *run)
{
	close(run->fd);
	pp_symbol_cache_destroy(run->symbols);
	pp_run_window_destroy(run->window);
	pp_temp_dir_destroy(run->folder);
	g_free(run->path);
	g_free(run);
}

static struct pp_profile *profile_of(struct made_run *run)
{
	return pp_profile_build(pp_run_window_recording(run->window),
				&(struct pp_load_options){ .symbol_cache = run->symbols }, NULL);
}

/* A line for each sample: its thread's name, its frames from the innermost, and its seconds. */
static void assert_samples(struct made_run *run, const char *expected)
{
	g_autoptr(pp_profile) profile = profile_of(run);
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		g_string_append(text, pp_profile_thread(profile, sample->thread)->name);
		for (uint32_t stack = sample->stack; stack != PP_EMPTY_STACK;
		     stack = pp_stacks_parent(&profile->stacks, stack))
			g_string_append_printf(text, " %s",
					       pp_profile_leaf_function(profile, stack)->name);
		g_string_append_printf(text, " %g\n", (double)sample->weight / 1e9);
	}
	ck_assert_str_eq(text->str, expected);
}

static struct pp_record code_at(uint64_t avma, uint64_t size, const char *name, uint64_t time_ns)
{
	return (struct pp_record){ .type = PP_RECORD_CODE_LOAD,
				   .time_ns = time_ns,
				   .code = { avma, size, .name = pp_text_bytes(name) } };
}

static void put_thread(struct made_run *run, const char *name)
{
	put(run, (struct pp_record){ .type = PP_RECORD_THREAD,
				     .time_ns = 1,
				     .thread = { 7, pp_text_bytes(name) } });
}

static void put_progress(struct made_run *run, uint64_t time_ns, uint64_t cpu_ns)
{
	put(run, (struct pp_record){ .type = PP_RECORD_PROGRESS,
				     .time_ns = time_ns,
				     .progress.cpu_ns = cpu_ns });
}

static struct pp_stream_sample sample_at(uint64_t time_ns, const uint64_t *frames, uint32_t depth)
{
	return (struct pp_stream_sample){
		.time_ns = time_ns, .weight = SECOND, .frames = frames, .depth = depth, .tid = 7
	};
}

START_TEST(a_recent_sample_has_the_names_and_callers_that_came_long_before)
{
	struct made_run *run = run_create();

	put_thread(run, "worker");
	put(run, code_at(0x100, 16, "outer", 1));
	put(run, code_at(0x200, 16, "old", 1));
	put(run, code_at(0x300, 16, "moved", 1));
	put_sample(run, sample_at(2 * SECOND, (uint64_t[]){ 0x100, 0x200 }, 2), 0);
	advance(run, 0, 2 * SECOND);
	assert_samples(run, "worker old outer 1\n");

	put(run, (struct pp_record){ .type = PP_RECORD_CODE_MOVE,
				     .time_ns = 15 * SECOND,
				     .code = { .avma = 0x300, .new_avma = 0x200 } });
	put_sample(run, sample_at(20 * SECOND, (uint64_t[]){ 0x100, 0x200 }, 2), 2);
	advance(run, 10 * SECOND, 20 * SECOND);
	assert_samples(run, "worker moved outer 1\n");
	advance(run, 19 * SECOND + SECOND / 2, 21 * SECOND);
	assert_samples(run, "worker moved outer 0.5\n");
	advance(run, 30 * SECOND, 40 * SECOND);
	assert_samples(run, "");
	run_destroy(run);
}
END_TEST

START_TEST(a_long_wait_fills_the_window_until_it_has_ended)
{
	struct made_run *run = run_create();
	struct pp_stream_sample wait = sample_at(2 * SECOND, (uint64_t[]){ 0x100 }, 1);

	wait.flags = PP_SAMPLE_OPEN;
	wait.activity = PP_BLOCKED;
	put_thread(run, "idler");
	put(run, code_at(0x100, 16, "wait", 1));
	put_sample(run, wait, 0);
	advance(run, 0, 2 * SECOND);
	put_progress(run, 60 * SECOND, 0);
	advance(run, 50 * SECOND, 60 * SECOND);
	assert_samples(run, "idler wait 10\n");
	put(run, (struct pp_record){ .type = PP_RECORD_SAMPLE_END,
				     .time_ns = 63 * SECOND,
				     .sample_end = { .tid = 7, .weight_ns = 62 * SECOND } });
	put_progress(run, 70 * SECOND, 0);
	advance(run, 60 * SECOND, 70 * SECOND);
	assert_samples(run, "idler wait 3\n");
	put_progress(run, 90 * SECOND, 0);
	advance(run, 80 * SECOND, 90 * SECOND);
	assert_samples(run, "");
	run_destroy(run);
}
END_TEST

START_TEST(losses_and_cpu_time_are_those_of_the_window)
{
	struct made_run *run = run_create();

	for (uint64_t round = 1; round <= 2; round++) {
		put(run, (struct pp_record){ .type = PP_RECORD_COUNT,
					     .time_ns = round * 20 * SECOND,
					     .count = { PP_COUNT_LOST_SAMPLES, round } });
		put_progress(run, round * 20 * SECOND, round * round * SECOND);
		advance(run, (round * 20 - 10) * SECOND, round * 20 * SECOND);
	}
	g_autoptr(pp_recording) recording = pp_run_window_recording(run->window);
	const struct pp_image *image = recording->images->pdata[0];

	ck_assert_uint_eq(image->counters[PP_COUNT_LOST_SAMPLES], 2);
	ck_assert_uint_eq(image->cpu_ns, 3 * SECOND);
	run_destroy(run);
}
END_TEST

START_TEST(a_file_gives_its_space_back_or_the_window_says_so)
{
	struct made_run *run = run_create();
	g_autofree char *name = g_strnfill(50000, 'x');
	struct stat status;

	for (uint64_t second = 1; second <= 100; second++) {
		put(run, code_at(0x100, 16, name, second * SECOND));
		advance(run, (second - 1) * SECOND, second * SECOND);
	}
	g_autoptr(pp_recording) recording = pp_run_window_recording(run->window);

	fstat(run->fd, &status);
	ck_assert_int_gt(status.st_size, 5000000);
	ck_assert_int_eq(status.st_blocks * 512 > 2500000, recording->warnings->len);
	ck_assert_uint_le(((struct pp_image *)recording->images->pdata[0])->code->len, 3);
	run_destroy(run);
}
END_TEST

START_TEST(a_file_goes_once_it_has_nothing_recent_and_will_get_nothing)
{
	struct made_run *run = run_create();

	put_progress(run, SECOND, 0);
	if (_i)
		put(run, (struct pp_record){ .type = PP_RECORD_END, .time_ns = SECOND });
	advance(run, 0, SECOND);
	if (!_i)
		close(g_steal_fd(&run->fd));
	advance(run, SECOND, 2 * SECOND);
	ck_assert_int_eq(access(run->path, F_OK), 0);
	advance(run, 5 * SECOND, 6 * SECOND);
	ck_assert_int_ne(access(run->path, F_OK), 0);
	run_destroy(run);
}
END_TEST

START_TEST(a_failed_write_is_told)
{
	struct made_run *run = run_create();

	advance(run, 0, SECOND);
	ck_assert_int_eq(pwrite(run->fd, (char[]){ ENOSPC }, 1, PP_STREAM_ERRNO_OFFSET), 1);
	advance(run, 10 * SECOND, 20 * SECOND);

	g_autoptr(pp_recording) recording = pp_run_window_recording(run->window);

	ck_assert(recording->is_damaged);
	ck_assert_ptr_nonnull(strstr(recording->warnings->pdata[0], "could not be written"));
	run_destroy(run);
}
END_TEST

START_TEST(profiles_of_one_cache_share_their_binaries_and_outlive_it)
{
	struct made_run *run = run_create();

	put(run, (struct pp_record){
			 .type = PP_RECORD_MODULE,
			 .time_ns = 1,
			 .module = { 0x1000, 0x2000, .path = pp_text_bytes("/no/lib.so") } });
	put_sample(run, sample_at(2 * SECOND, (uint64_t[]){ 0x1100 }, 1), 0);
	advance(run, 0, 2 * SECOND);

	g_autoptr(pp_profile) first = profile_of(run), second = profile_of(run);

	run_destroy(run);
	ck_assert_ptr_eq(pp_profile_module(first, 0)->binary, pp_profile_module(second, 0)->binary);
	ck_assert_str_eq(pp_profile_module(first, 0)->name, "lib.so");
}
END_TEST

/* Against a plain array that has, for each address, the start and the end of what covers it. */
START_TEST(standing_code_is_what_was_loaded_last_and_overlapped_by_nothing_since)
{
	enum { ADDRESSES = 64, LONGEST = 8 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GTree) code = pp_standing_code_create();
	uint64_t owners[ADDRESSES + LONGEST] = { 0 }; /* the time of the load */

	for (uint64_t time_ns = 1; time_ns < 300; time_ns++) {
		struct pp_record load = code_at(g_rand_int(random) % ADDRESSES,
						1 + g_rand_int(random) % LONGEST, "f", time_ns);

		pp_standing_code_apply(code, pp_record_copy(&load));
		for (size_t at = load.code.avma; at < load.code.avma + load.code.size; at++) {
			for (size_t i = 0, old = owners[at]; old && i < G_N_ELEMENTS(owners); i++)
				owners[i] = owners[i] == old ? 0 : owners[i];
			owners[at] = time_ns;
		}
		for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
			const struct pp_record *found = pp_standing_code_find(code, i);

			ck_assert((found ? found->time_ns : 0) == owners[i]);
		}
	}
}
END_TEST

START_TEST(senseless_records_do_no_harm)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree struct made_run *run = g_new0(struct made_run, 1);

	run->end = run->block;
	for (int i = 0; i < 300; i++) {
		struct pp_record record = { .type = PP_RECORD_SAMPLE_END + g_rand_int(random) % 34,
					    .time_ns = g_rand_int(random) % 100 };
		uint64_t frames[] = { g_rand_int(random) % 8, g_rand_int(random) % 8 };
		struct pp_stream_sample sample = sample_at(record.time_ns, frames, 2);

		for (size_t j = 0; j < pp_record_layout(record.type).numbers; j++)
			record.words[j] = g_rand_int(random) % 8;
		put(run, record);
		sample.flags = g_rand_int(random) & PP_SAMPLE_OPEN;
		put_sample(run, sample, 0);
	}
	LLVMFuzzerTestOneInput(run->block, run->end - run->block);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_recent_sample_has_the_names_and_callers_that_came_long_before);
	tcase_add_test(tests, a_long_wait_fills_the_window_until_it_has_ended);
	tcase_add_test(tests, losses_and_cpu_time_are_those_of_the_window);
	tcase_add_test(tests, a_file_gives_its_space_back_or_the_window_says_so);
	tcase_add_loop_test(tests, a_file_goes_once_it_has_nothing_recent_and_will_get_nothing, 0,
			    2);
	tcase_add_test(tests, a_failed_write_is_told);
	tcase_add_test(tests, profiles_of_one_cache_share_their_binaries_and_outlive_it);
	tcase_add_loop_test(
		tests, standing_code_is_what_was_loaded_last_and_overlapped_by_nothing_since, 0, 4);
	tcase_add_loop_test(tests, senseless_records_do_no_harm, 0, 8);
}
