/* One recording with samples of several kinds, loaded for each and shown in every way. */
#include <glib/gstdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "analyze/input/load.h"
#include "analyze/passes/pipeline.h"
#include "format/stream/encode.h"
#include "output/export/exporter.h"
#include "output/export/pprof.pb-c.h"
#include "output/views/diff_json.h"
#include "output/views/diff_text.h"
#include "output/views/head.h"
#include "output/views/view.h"
#include "tests/unit/support/testing.h"

enum { MS = 1000000, START_NS = 1000 * MS, PID = 7 };
enum { ALLOCATED = 1, ALLOCATIONS, HELD, UNDECLARED };
enum { MAIN = 0x1000, PARSE = 0x2000, GROW = 0x3000 };

static struct {
	uint8_t bytes[4096], *end;
	struct pp_sample_coder coder;
} file;
static char *folder;

static void put(struct pp_record record)
{
	record.time_ns += START_NS;
	file.end = pp_stream_put_record(file.end, &record);
}

static void declare(uint64_t id, const char *name, uint64_t unit, bool is_interval)
{
	put((struct pp_record){ .type = PP_RECORD_KIND,
				.kind = { id, unit, is_interval, pp_text_bytes(name) } });
}

/* A sample in `leaf`, which main calls. */
static void put_sample(uint8_t kind, uint64_t at_ms, uint64_t weight, uint64_t leaf,
		       uint32_t shared)
{
	const uint64_t frames[] = { MAIN, leaf };
	const struct pp_stream_sample sample = { .time_ns = START_NS + at_ms * MS,
						 .weight = weight,
						 .frames = frames,
						 .depth = 2,
						 .tid = PID,
						 .kind = kind };

	file.end = pp_stream_put_sample(file.end, &file.coder, &sample, shared);
}

static void begin_file(uint32_t pid)
{
	static const char *const names[] = { "main", "parse", "grow" };

	memset(&file, 0, sizeof(file));
	file.end = pp_stream_put_header(file.bytes) + PP_BLOCK_HEADER_SIZE;
	put((struct pp_record){ .type = PP_RECORD_PROCESS, .process.pid = pid });
	put((struct pp_record){ .type = PP_RECORD_SETTINGS,
				.settings = { .mode = PP_MODE_WALL, .rate_hz = 1000 } });
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		put((struct pp_record){ .type = PP_RECORD_CODE_LOAD,
					.code = { .avma = MAIN * (i + 1),
						  .size = 16,
						  .name = pp_text_bytes(names[i]) } });
}

static void end_file(const char *name)
{
	g_autofree char *path = g_strconcat(folder, "/", name, PP_STREAM_SUFFIX, NULL);
	uint8_t *block = file.bytes + PP_STREAM_HEADER_SIZE;

	put((struct pp_record){ .type = PP_RECORD_END, .time_ns = 100 * MS });
	pp_stream_seal_block(block, file.end - block - PP_BLOCK_HEADER_SIZE);
	ck_assert(g_file_set_contents(path, (char *)file.bytes, file.end - file.bytes, NULL));
}

/* Each sample of time after the first has the stack of the one before, whatever lies between. */
static void write_mixed_file(void)
{
	folder = g_dir_make_tmp("preprof-test-XXXXXX", NULL);
	begin_file(PID);
	declare(ALLOCATED, "allocated", PP_UNIT_BYTES, false);
	declare(ALLOCATIONS, "allocations", PP_UNIT_COUNT, false);
	declare(HELD, "held", PP_UNIT_NANOSECONDS, true);
	put_sample(PP_KIND_TIME, 10, 10 * MS, PARSE, 0);
	put_sample(ALLOCATED, 15, 3000000000, GROW, 2);
	put_sample(ALLOCATIONS, 15, 1500, GROW, 2);
	put_sample(PP_KIND_TIME, 20, 10 * MS, PARSE, 2);
	put_sample(ALLOCATED, 50, 1000000001, PARSE, 0);
	put_sample(HELD, 60, 40 * MS, GROW, 0);
	put_sample(PP_KIND_TIME, 70, 5 * MS, PARSE, 2);
	end_file("mixed");
}

static void remove_folder(void)
{
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);

	for (const char *name; (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		g_unlink(path);
	}
	g_rmdir(folder);
	g_clear_pointer(&folder, g_free);
}

static struct pp_profile *try_load(const char *kind, struct pp_filters filters, GError **error)
{
	const struct pp_load_options options = { .kind = kind, .filters = filters };
	struct pp_recording *recording =
		pp_recording_load((const char *[]){ folder, NULL }, &options, NULL);

	ck_assert_ptr_nonnull(recording);
	return pp_profile_build(recording, &options, error);
}

static struct pp_profile *load(const char *kind)
{
	struct pp_profile *profile = try_load(kind, (struct pp_filters){ 0 }, NULL);

	ck_assert_ptr_nonnull(profile);
	return profile;
}

static uint64_t total_of(const struct pp_profile *profile)
{
	g_autoptr(pp_health) health = pp_health_create(profile);

	return health->split.all.weight;
}

static char *export(const struct pp_exporter *exporter, const struct pp_profile *profile)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert(exporter->write(profile, out, NULL));
	fclose(out);
	return text;
}

static void assert_has(const char *text, const char *part)
{
	ck_assert_msg(strstr(text, part), "no '%s' in %.1000s", part, text);
}

static const struct {
	const char *name;
	uint64_t samples, total;
	uint64_t from_30ms_to_55ms;
	const char *folded, *sampled, *row, *self_key;
	json_int_t self;
	const char *speedscope_unit, *pprof_name, *pprof_unit;
} kinds[] = {
	// clang-format off
	{ "time", 3, 25 * MS, 0, "main;parse 25000\n",
	  "25.0 ms of wall-clock time in 100 ms", "100.0%  25.0 ms", "self_us", 25000,
	  "nanoseconds", "wall", "nanoseconds" },
	{ "allocated", 2, 4000000001, 1000000001, "main;grow 3000000000\nmain;parse 1000000001\n",
	  "4.00 GB of allocated in 100 ms", "75.0%  3.00 GB", "self_bytes", 3000000000,
	  "bytes", "allocated", "bytes" },
	{ "allocations", 1, 1500, 0, "main;grow 1500\n",
	  "1,500 of allocations in 100 ms", "100.0%  1,500", "self_count", 1500,
	  "none", "allocations", "count" },
	{ "held", 1, 40 * MS, 25 * MS, "main;grow 40000\n",
	  "40.0 ms of held in 100 ms", "100.0%  40.0 ms", "self_us", 40000,
	  "nanoseconds", "held", "nanoseconds" },
	// clang-format on
};

START_TEST(a_profile_has_the_samples_of_its_kind_alone)
{
	g_autoptr(pp_profile) profile = load(kinds[_i].name);
	g_autofree char *folded = export(&pp_exporter_folded, profile);

	ck_assert_str_eq(profile->kind.name, kinds[_i].name);
	ck_assert_uint_eq(profile->samples->len, kinds[_i].samples);
	ck_assert_uint_eq(total_of(profile), kinds[_i].total);
	ck_assert_uint_eq(profile->recording->warnings->len, 0);
	ck_assert_str_eq(folded, kinds[_i].folded);
}
END_TEST

START_TEST(time_is_the_default)
{
	g_autoptr(pp_profile) profile = load(NULL);

	ck_assert(profile->kind.is_time);
	ck_assert_uint_eq(total_of(profile), 25 * MS);
}
END_TEST

START_TEST(a_range_shortens_only_intervals)
{
	g_autoptr(pp_profile) profile =
		try_load(kinds[_i].name, (struct pp_filters){ .from = "30ms", .to = "55ms" }, NULL);

	ck_assert_uint_eq(total_of(profile), kinds[_i].from_30ms_to_55ms);
}
END_TEST

START_TEST(a_thread_does_not_start_early_by_the_bytes_of_its_first_sample)
{
	g_autoptr(pp_profile) profile = load("allocated");

	ck_assert_uint_eq(pp_profile_thread(profile, 0)->start_ns - profile->origin_ns, 15 * MS);
}
END_TEST

START_TEST(views_give_weights_in_the_unit_of_the_kind)
{
	g_autoptr(pp_profile) profile = load(kinds[_i].name);
	g_autoptr(pp_health) health = pp_health_create(profile);
	const struct pp_view_request request = { .profile = profile,
						 .health = health,
						 .limit = SIZE_MAX };
	g_autoptr(json_t) report = pp_head_json(profile, health);
	g_autofree char *text = NULL;
	size_t size;
	const struct pp_terminal terminal = { .out = open_memstream(&text, &size) };

	pp_print_head(profile, health, &terminal);
	pp_view_functions.print(&request, &terminal);
	fclose(terminal.out);
	assert_has(text, kinds[_i].sampled);
	assert_has(text, kinds[_i].row);

	pp_view_functions.add_json(&request, report);
	const json_t *heaviest = json_array_get(json_object_get(report, "functions"), 0);

	ck_assert_int_eq(json_integer_value(json_object_get(heaviest, kinds[_i].self_key)),
			 kinds[_i].self);
	ck_assert_int_eq(json_object_get(report, "waits") != NULL, profile->kind.is_time);
	ck_assert_int_eq(json_object_get(report, "running") != NULL, profile->kind.is_time);
	ck_assert_int_eq(json_object_get(heaviest, "managed_us") != NULL, profile->kind.is_time);
}
END_TEST

START_TEST(no_key_in_microseconds_holds_bytes)
{
	static const struct pp_report_view *const views[] = {
#define PP_VIEW(name) &pp_view_##name,
#include "output/views/views.def"
#undef PP_VIEW
	};
	g_autoptr(pp_profile) profile = load("allocated");
	g_autoptr(pp_health) health = pp_health_create(profile);
	const struct pp_view_request request = {
		.profile = profile, .health = health, .function = "main", .limit = SIZE_MAX
	};
	g_autoptr(json_t) report = pp_head_json(profile, health);

	for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
		views[i]->add_json(&request, report);
	g_autofree char *text = json_dumps(report, JSON_COMPACT);

	// Every true time here is at most 100,000 us, and every weight is ten times that or more.
	ck_assert(!g_regex_match_simple("_us\":\\d{7}", text, 0, 0));
	assert_has(text, "\"weight_bytes\":4000000001");
	assert_has(text, "\"total_bytes\":4000000001");
}
END_TEST

START_TEST(speedscope_is_told_the_unit)
{
	g_autoptr(pp_profile) profile = load(kinds[_i].name);
	g_autofree char *text = export(&pp_exporter_speedscope, profile);
	g_autoptr(json_t) json = json_loads(text, 0, NULL);
	const json_t *thread = json_array_get(json_object_get(json, "profiles"), 0);

	ck_assert_str_eq(json_string_value(json_object_get(thread, "unit")),
			 kinds[_i].speedscope_unit);
	ck_assert_int_eq(json_integer_value(json_object_get(thread, "endValue")), kinds[_i].total);
}
END_TEST

START_TEST(pprof_is_told_the_kind_and_the_unit)
{
	g_autoptr(pp_profile) profile = load(kinds[_i].name);
	g_autofree char *path = g_build_filename(folder, "pprof", NULL);
	FILE *out = fopen(path, "wbe");
	uint8_t bytes[4096];
	uint64_t total = 0;

	ck_assert(pp_exporter_pprof.write(profile, out, NULL));
	fclose(out);
	gzFile in = gzopen(path, "rb");
	Pprof__Profile *read =
		pprof__profile__unpack(NULL, gzread(in, bytes, sizeof(bytes)), bytes);

	gzclose(in);
	ck_assert_str_eq(read->strings[read->quantities[1]->name], kinds[_i].pprof_name);
	ck_assert_str_eq(read->strings[read->quantities[1]->unit], kinds[_i].pprof_unit);
	ck_assert_int_eq(read->period, profile->kind.is_time ? MS : 0);
	for (size_t i = 0; i < read->n_samples; i++)
		total += read->samples[i]->values[1];
	ck_assert_uint_eq(total, kinds[_i].total);
	pprof__profile__free_unpacked(read, NULL);
}
END_TEST

START_TEST(a_comparison_has_the_unit_of_its_runs)
{
	g_autoptr(GPtrArray) runs =
		g_ptr_array_new_with_free_func((GDestroyNotify)pp_profile_destroy);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new();

	g_ptr_array_add(runs, try_load("allocated", (struct pp_filters){ .from = "30ms" }, NULL));
	g_ptr_array_add(runs, load("allocated"));
	g_autoptr(pp_comparison) comparison = pp_comparison_create(runs, 1, false);
	g_autoptr(json_t) json = pp_diff_json(comparison, warnings);
	g_autofree char *change = pp_diff_describe_change(comparison->kind.unit, &comparison->all);
	const json_t *total = json_object_get(json, "total");

	ck_assert_int_eq(json_integer_value(json_object_get(total, "change_bytes")), 3000000000);
	// Three samples are too few to tell any change from noise.
	ck_assert_str_eq(change, "+3.00 GB (+300.0%), within noise");
}
END_TEST

START_TEST(what_only_time_has_is_refused_for_other_kinds)
{
	g_autoptr(pp_profile) profile = load("allocated");
	g_autoptr(GError) of_perf = NULL;
	g_autoptr(GError) of_state = NULL;

	ck_assert(!pp_exporter_perf.write_folder(profile, folder, folder, &of_perf));
	assert_has(of_perf->message, "holds only time");
	ck_assert(!try_load("allocated",
			    (struct pp_filters){ .states = (char *[]){ "running", NULL } },
			    &of_state));
	assert_has(of_state->message, "--state applies to time");
}
END_TEST

START_TEST(a_kind_that_no_file_declares_is_an_error_and_not_zero)
{
	g_autoptr(GError) error = NULL;

	ck_assert_ptr_null(try_load("live", (struct pp_filters){ 0 }, &error));
	assert_has(error->message, "no samples of the kind 'live'");
}
END_TEST

START_TEST(files_may_number_a_kind_differently)
{
	begin_file(PID + 1);
	declare(ALLOCATED, "allocations", PP_UNIT_COUNT, false);
	declare(UINT8_MAX, "allocated", PP_UNIT_BYTES, false);
	put_sample(ALLOCATED, 10, 1, GROW, 0);
	put_sample(UINT8_MAX, 10, 9, GROW, 0);
	end_file("other");
	g_autoptr(pp_profile) profile = load("allocated");

	ck_assert_uint_eq(total_of(profile), 4000000010);
}
END_TEST

/* The samples have the id ALLOCATED, which only the first file declares well. */
static const struct {
	uint64_t id;
	const char *name;
	uint64_t unit;
	bool is_interval;
} bad_declarations[] = {
	{ UNDECLARED, "allocated", PP_UNIT_BYTES, false },	// another id
	{ 256 + ALLOCATED, "allocated", PP_UNIT_BYTES, false }, // an id out of range
	{ PP_KIND_TIME, "allocated", PP_UNIT_BYTES, false },	// the id of time
	{ ALLOCATED, "time", PP_UNIT_NANOSECONDS, true },	// the name of time
	{ ALLOCATED, "", PP_UNIT_BYTES, false },		// no name
	{ ALLOCATED, "allocated", PP_UNITS, false },		// a later version's unit
	{ ALLOCATED, "allocated", PP_UNIT_BYTES, true },	// an interval of bytes
	{ ALLOCATED, "allocated", PP_UNIT_COUNT, false },	// not the first file's unit
};

START_TEST(samples_of_an_undeclared_kind_are_counted_and_left_out)
{
	begin_file(PID + 1);
	declare(bad_declarations[_i].id, bad_declarations[_i].name, bad_declarations[_i].unit,
		bad_declarations[_i].is_interval);
	put_sample(ALLOCATED, 10, 5, GROW, 0);
	put_sample(PP_KIND_TIME, 15, MS, GROW, 0);
	put_sample(ALLOCATED, 20, 5, GROW, 0);
	end_file("other");
	g_autoptr(pp_profile) bytes = load("allocated");
	g_autoptr(pp_profile) time = load(NULL);

	ck_assert_uint_eq(total_of(bytes), 4000000001);
	ck_assert_uint_eq(total_of(time), 26 * MS);
	ck_assert_uint_eq(bytes->recording->warnings->len, 1);
	assert_has(bytes->recording->warnings->pdata[0], "left out 2 samples");
}
END_TEST

void pp_test_add(TCase *tests)
{
	const int count = G_N_ELEMENTS(kinds);

	tcase_add_checked_fixture(tests, write_mixed_file, remove_folder);
	tcase_add_loop_test(tests, a_profile_has_the_samples_of_its_kind_alone, 0, count);
	tcase_add_test(tests, time_is_the_default);
	tcase_add_loop_test(tests, a_range_shortens_only_intervals, 0, count);
	tcase_add_test(tests, a_thread_does_not_start_early_by_the_bytes_of_its_first_sample);
	tcase_add_loop_test(tests, views_give_weights_in_the_unit_of_the_kind, 0, count);
	tcase_add_test(tests, no_key_in_microseconds_holds_bytes);
	tcase_add_loop_test(tests, speedscope_is_told_the_unit, 0, count);
	tcase_add_loop_test(tests, pprof_is_told_the_kind_and_the_unit, 0, count);
	tcase_add_test(tests, a_comparison_has_the_unit_of_its_runs);
	tcase_add_test(tests, what_only_time_has_is_refused_for_other_kinds);
	tcase_add_test(tests, a_kind_that_no_file_declares_is_an_error_and_not_zero);
	tcase_add_test(tests, files_may_number_a_kind_differently);
	tcase_add_loop_test(tests, samples_of_an_undeclared_kind_are_counted_and_left_out, 0,
			    G_N_ELEMENTS(bad_declarations));
}
