#include <glib.h>

#include "format/settings/settings.h"
#include "tests/unit/support/testing.h"

#define REFUSED UINT64_MAX
#define SECOND UINT64_C(1000000000)

static const struct {
	const char *text;
	uint64_t want_ns;
} durations[] = {
	{ "60", 60 * SECOND },
	{ " 1.5 S\r\n", 3 * SECOND / 2 },
	{ ".25s", SECOND / 4 },
	{ "250MS", SECOND / 4 },
	{ "2min", 120 * SECOND },
	{ "0.5h", 1800 * SECOND },
	{ "1d", 86400 * SECOND },
	{ "", REFUSED },
	{ ".", REFUSED },
	{ "s", REFUSED },
	{ "-1s", REFUSED },
	{ "1,5s", REFUSED },
	{ "1s1", REFUSED },
	{ "999999999d", REFUSED },
	{ "18446744073709551617", REFUSED },
};

START_TEST(durations_have_units_and_fractions)
{
	uint64_t ns;

	ck_assert_uint_eq(pp_settings_duration(durations[_i].text, &ns) ? ns : REFUSED,
			  durations[_i].want_ns);
}
END_TEST

START_TEST(a_rate_is_taken_exactly_if_it_is_in_range)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 2000; i++) {
		int rate = i < 4 ? (int[]){ 0, 1, PP_RATE_MAX_HZ, PP_RATE_MAX_HZ + 1 }[i]
				 : g_rand_int_range(random, -9, 40000);
		g_autofree char *text = g_strdup_printf(i % 2 ? "%d" : "\t%d \r", rate);
		struct pp_settings settings = pp_settings_default();
		bool is_good = rate >= 1 && rate <= PP_RATE_MAX_HZ;

		ck_assert_int_eq(!pp_settings_set(&settings, "PREPROF_RATE", text), is_good);
		ck_assert_int_eq(settings.rate_hz, is_good ? rate : PP_RATE_DEFAULT_HZ);
	}
}
END_TEST

START_TEST(a_list_takes_commas_and_spaces)
{
	struct pp_settings settings = pp_settings_default();

	ck_assert_ptr_null(pp_settings_set(&settings, "PREPROF_RUNTIMES", "Mono, NODE  java,"));
	ck_assert_uint_eq(settings.runtimes,
			  1 << PP_RUNTIME_MONO | 1 << PP_RUNTIME_NODE | 1 << PP_RUNTIME_HOTSPOT);
	ck_assert_ptr_nonnull(pp_settings_set(&settings, "PREPROF_RUNTIMES", "mono,nod"));
	ck_assert_ptr_nonnull(pp_settings_set(&settings, "PREPROF_RUNTIMES", ","));
}
END_TEST

START_TEST(case_and_padding_never_change_the_verdict)
{
	static const char *const parts[] = { "auto", "wall", "perf", "fp", "mono", "none",
					     "all",  "on",   "1",    "0",  "25",   ".",
					     ",",    " ",    "ms",   "h",  "\xff" };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	int accepted = 0;

	for (int i = 0; i < 1000; i++) {
		g_autoptr(GString) text = g_string_new("");

		for (int left = g_rand_int_range(random, 1, 4); left > 0; left--)
			g_string_append(text,
					parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
		g_autofree char *upper = g_ascii_strup(text->str, -1);
		g_autofree char *loose = g_strconcat(" ", upper, "\r\n", NULL);

		for (const struct pp_setting *setting = pp_settings_table; setting->variable;
		     setting++) {
			struct pp_settings clean = pp_settings_default(), other = clean;
			const char *verdict = pp_settings_set(&clean, setting->variable, text->str);

			ck_assert_ptr_eq(pp_settings_set(&other, setting->variable, loose),
					 verdict);
			ck_assert(clean.rate_hz == other.rate_hz && clean.mode == other.mode &&
				  clean.rotate_ns == other.rotate_ns &&
				  clean.runtimes == other.runtimes &&
				  clean.events == other.events && clean.paused == other.paused);
			accepted += setting->expected && !verdict;
		}
	}
	ck_assert_int_gt(accepted, 100);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, durations_have_units_and_fractions, 0, G_N_ELEMENTS(durations));
	tcase_add_test(tests, a_rate_is_taken_exactly_if_it_is_in_range);
	tcase_add_test(tests, a_list_takes_commas_and_spaces);
	tcase_add_test(tests, case_and_padding_never_change_the_verdict);
}
