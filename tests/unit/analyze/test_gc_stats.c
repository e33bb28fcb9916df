/* The rules that turn .NET's events into figures, on traces made for each. */
#include "analyze/input/nettrace_input.h"
#include "analyze/passes/pipeline.h"
#include "analyze/runtimes/dotnet_event.h"
#include "analyze/stats/gc_stats.h"
#include "analyze/stats/jit_stats.h"
#include "tests/unit/support/testing.h"
#include "tests/unit/support/trace_writer.h"

enum { FOR_SAMPLE = 0, FOR_GC = 1, TO_PREPARE = 6 };
enum { BLOCKING, BACKGROUND, FOREGROUND };
enum { US = 1000 };

static struct pp_trace_writer writer;
static struct pp_profile *profile;
static struct pp_gc_stats *stats;

#define EVENT(time_us, ...) pp_trace_event(&writer, time_us, PP_CLR_PROVIDER, __VA_ARGS__)
#define U64(value) ((uint64_t)(value))

static void set_up(void)
{
	writer = pp_trace_begin(4);
}

static void tear_down(void)
{
	g_clear_pointer(&stats, pp_gc_stats_destroy);
	g_clear_pointer(&profile, pp_profile_destroy);
}

static void load(void)
{
	g_autoptr(GBytes) file = pp_trace_end(&writer);
	struct pp_recording *recording = pp_recording_create();
	struct pp_bytes bytes = { g_bytes_get_data(file, NULL), g_bytes_get_size(file) };

	ck_assert(pp_recording_add_nettrace(recording, "test", bytes, NULL));
	pp_recording_finish(recording);
	profile = pp_profile_build(recording, &(struct pp_load_options){ 0 }, NULL);
	stats = pp_gc_stats_create(profile);
}

/* Threads take 10 microseconds to stop. */
static void suspend(uint64_t time_us, int reason)
{
	EVENT(time_us, PP_CLR_SUSPEND_BEGIN, "442", reason, 0, 0);
	EVENT(time_us + 10, PP_CLR_SUSPEND_END, "2", 0);
}

static void restart(uint64_t time_us)
{
	EVENT(time_us, PP_CLR_RESTART_END, "2", 0);
}

static void start(uint64_t time_us, int number, int type)
{
	EVENT(time_us, PP_CLR_GC_START, "444428", number, 2, 1, type, 0, U64(0));
}

static void end(uint64_t time_us, int number)
{
	EVENT(time_us, PP_CLR_GC_END, "442", number, 2, 0);
}

static const struct pp_collection *collection(size_t index)
{
	ck_assert_uint_lt(index, stats->collections->len);
	return &g_array_index(stats->collections, struct pp_collection, index);
}

START_TEST(the_samplers_suspensions_are_no_pauses)
{
	suspend(100, FOR_GC);
	writer.tid = 2;
	suspend(50, FOR_SAMPLE);
	restart(105);
	writer.tid = 1;
	start(120, 1, BLOCKING);
	start(125, 1, BLOCKING);
	end(200, 1);
	restart(230);
	load();
	ck_assert_int_eq(stats->all.collections, 1);
	ck_assert_int_eq(stats->all.pause_ns, 130 * US);
	ck_assert_int_eq(collection(0)->suspend_ns, 10 * US);
	ck_assert_int_eq(collection(0)->duration_ns, 80 * US);
	ck_assert_int_eq(collection(0)->heap_after_bytes, PP_UNKNOWN);
}
END_TEST

START_TEST(a_background_collection_has_only_its_own_pauses)
{
	suspend(100, FOR_GC);
	start(120, 1, BACKGROUND);
	restart(150);
	suspend(300, FOR_GC);
	start(320, 2, FOREGROUND);
	end(380, 2);
	restart(400);
	writer.tid = 2;
	suspend(500, TO_PREPARE);
	restart(530);
	end(900, 1);
	load();
	ck_assert_int_eq(collection(0)->pause_ns, 80 * US);
	ck_assert_int_eq(collection(0)->duration_ns, 780 * US);
	ck_assert_int_eq(collection(1)->pause_ns, 100 * US);
	ck_assert_int_eq(stats->all.pause_ns, 180 * US);
	ck_assert_int_eq(stats->pause_p50_ns, 50 * US);
}
END_TEST

START_TEST(a_second_collection_in_a_pause_counts_from_its_own_start)
{
	suspend(100, FOR_GC);
	start(120, 1, _i ? BACKGROUND : BLOCKING);
	if (!_i)
		end(190, 1);
	start(200, 2, BLOCKING);
	end(280, 2);
	restart(300);
	load();
	ck_assert_int_eq(collection(1)->pause_ns, 100 * US);
	ck_assert_int_eq(stats->all.pause_ns, 200 * US);
}
END_TEST

START_TEST(what_the_ends_of_a_trace_cut_off_is_unknown)
{
	end(10, 6);
	restart(20);
	suspend(100, FOR_GC);
	start(120, 7, BLOCKING);
	load();
	ck_assert_int_eq(stats->all.collections, 1);
	ck_assert_int_eq(collection(0)->number, 7);
	ck_assert_int_eq(collection(0)->pause_ns, PP_UNKNOWN);
	ck_assert_int_eq(collection(0)->duration_ns, PP_UNKNOWN);
	ck_assert_int_eq(stats->all.pause_ns, PP_UNKNOWN);
}
END_TEST

static void begin_compiling(uint64_t time_us, uint64_t id, int il_bytes)
{
	EVENT(time_us, PP_CLR_JITTING_STARTED, "8844sss2", id, U64(0), 0, il_bytes, "", "", "", 0);
}

static void load_method(uint64_t time_us, uint64_t id, const char *name, int flags)
{
	EVENT(time_us, PP_CLR_METHOD_LOAD, "888444sss2", id, U64(0), id << 12, 64, 0, flags, "T",
	      name, "void  (int32)", 0);
}

START_TEST(compilations_nest_and_precompiled_code_is_none)
{
	begin_compiling(100, 1, 11);
	begin_compiling(110, 2, 22);
	load_method(130, 2, "Inner", 8);
	load_method(140, 3, "Ready", 0);
	load_method(200, 1, "Outer", 8);
	load();
	g_autoptr(pp_jit_stats) jit = pp_jit_stats_create(profile, NULL, NULL);
	const struct pp_compilation *methods = (void *)jit->methods->data;

	ck_assert_uint_eq(jit->methods->len, 2);
	ck_assert_str_eq(methods[0].name, "T.Outer(int32)");
	ck_assert_int_eq(methods[0].compile_ns, 100 * US);
	ck_assert_int_eq(methods[1].compile_ns, 20 * US);
	ck_assert_int_eq(jit->il_bytes, 33);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, the_samplers_suspensions_are_no_pauses);
	tcase_add_test(tests, a_background_collection_has_only_its_own_pauses);
	tcase_add_loop_test(tests, a_second_collection_in_a_pause_counts_from_its_own_start, 0, 2);
	tcase_add_test(tests, what_the_ends_of_a_trace_cut_off_is_unknown);
	tcase_add_test(tests, compilations_nest_and_precompiled_code_is_none);
}
