/* The names that compilers make up, and following functions through edits. */
#include "analyze/base/path_ends.h"
#include "analyze/diff/alignment.h"
#include "analyze/runtimes/generated_names.h"
#include "tests/unit/support/testing.h"

static const struct {
	const char *name, *without_run_numbers;
} runs[] = {
	{ "App$$Lambda$14.run", "App$$Lambda.run" },
	{ "App$$Lambda$1/1418481495.run", "App$$Lambda.run" },
	{ "a.App$$Lambda/0x00007f3c8c000a00.get", "a.App$$Lambda.get" },
	{ "java.lang.invoke.LambdaForm$MH/0x800c00.invoke",
	  "java.lang.invoke.LambdaForm$MH.invoke" },
	{ "jdk.proxy2.$Proxy12.call", "jdk.proxy.$Proxy.call" },
	{ "B$$EnhancerBySpringCGLIB$$5e1f.f", "B$$EnhancerBySpringCGLIB$$.f" },
	{ "Base64$$Lambda.run", NULL },
	{ "App.lambda$main$1", NULL },
	{ "sha256", NULL },
};

START_TEST(numbers_of_the_run_are_dropped)
{
	g_autofree char *name = pp_name_without_run_numbers(runs[_i].name);

	ck_assert_pstr_eq(name, runs[_i].without_run_numbers);
}
END_TEST

static const struct {
	const char *before, *after;
	bool is_same;
} edits[] = {
	{ "<anonymous> (a.js:3)", "<anonymous> (a.js:41)", true },
	{ "main::{lambda(int)#1}::operator()", "main::{lambda(int)#2}::operator()", true },
	{ "main::{lambda(int)#1}::operator()", "main::{lambda}::operator()", true },
	{ "main::$_0::operator()", "main::$_3::operator()", true },
	{ "app::{impl#1}::run::{closure#0}", "app::{impl#2}::run::{closure#1}", true },
	{ "app::run::h0123456789abcdef", "app::run::hfedcba9876543210", true },
	{ "App$1.lambda$main$0", "App$2.lambda$main$7", true },
	{ "A+<>c__DisplayClass3_0.<Run>b__0", "A+<>c__DisplayClass4_1.<Run>b__1", true },
	{ "main.run.func1", "main.run.func2", true },
	{ "main._omp_fn.0", "main._omp_fn.1", true },
	{ "nested.0", "nested.3", true },
	{ "<anonymous> (a1.js:3)", "<anonymous> (a2.js:3)", false },
	{ "sha1", "sha256", false },
	{ "std::get<0>", "std::get<1>", false },
	{ "App.lambda$read$0", "App.lambda$write$0", false },
};

START_TEST(a_stem_is_what_edits_leave)
{
	uint32_t one, other;
	g_autofree char *before = pp_name_stem(edits[_i].before, &one);
	g_autofree char *after = pp_name_stem(edits[_i].after, &other);

	ck_assert_int_eq(g_str_equal(before, after), edits[_i].is_same);
}
END_TEST

START_TEST(paths_are_compared_by_whole_parts)
{
	ck_assert_uint_eq(pp_path_common_parts("/a/lib/util.c", "/b/lib/util.c"), 2);
	ck_assert_uint_eq(pp_path_common_parts("/a/mylib/util.c", "lib/util.c"), 1);
	ck_assert_uint_eq(pp_path_common_parts("", "util.c"), 0);
	ck_assert_str_eq(pp_path_end("/a/lib/util.c", 2), "lib/util.c");
	ck_assert_str_eq(pp_path_end("util.c", 2), "util.c");
}
END_TEST

/* Lines are put in at one place, and each run misses some of the light functions. */
START_TEST(heavy_functions_keep_their_partners_through_an_edit)
{
	enum { COUNT = 30, HEAVY = 500 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_namesake lists[2][COUNT];
	uint32_t origins[2][COUNT], partners[COUNT], line = 0;
	uint32_t edit = g_rand_int_range(random, 0, COUNT), added = g_rand_int_range(random, 0, 9);
	size_t counts[2] = { 0 };

	for (uint32_t i = 0; i < COUNT; i++) {
		double weight = i % 5 == 0 ? g_rand_int_range(random, HEAVY, 2 * HEAVY) : 1;

		line += g_rand_int_range(random, 1, 12);
		for (size_t side = 0; side < 2; side++) {
			if (weight < HEAVY && g_rand_boolean(random))
				continue;
			origins[side][counts[side]] = i;
			lists[side][counts[side]++] = (struct pp_namesake){
				.line = line + (side && i >= edit ? added : 0),
				.weight = weight,
				.neighbours = 1,
			};
		}
	}
	pp_align_namesakes(lists[0], counts[0], lists[1], counts[1], partners);
	for (size_t i = 0; i < counts[1]; i++) {
		if (lists[1][i].weight < HEAVY)
			continue;
		ck_assert_uint_ne(partners[i], PP_NONE);
		ck_assert_uint_eq(origins[0][partners[i]], origins[1][i]);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, numbers_of_the_run_are_dropped, 0, G_N_ELEMENTS(runs));
	tcase_add_loop_test(tests, a_stem_is_what_edits_leave, 0, G_N_ELEMENTS(edits));
	tcase_add_test(tests, paths_are_compared_by_whole_parts);
	tcase_add_loop_test(tests, heavy_functions_keep_their_partners_through_an_edit, 0, 50);
}
