/* Judging source text and typed names, whatever they hold. */
#include <string.h>

#include "analyze/stats/function_search.h"
#include "output/source/excerpt.h"
#include "output/source/source_match.h"
#include "tests/unit/support/testing.h"

enum { ROUNDS = 300 };

static char *random_text(GRand *random)
{
	static const char *const words[] = { " ", "\t", "work", "end",	    "{",    "}",
					     "(", ")",	"<",	">",	    "::",   ":",
					     ".", "#",	"*",	"operator", "\xff", "1" };
	GString *text = g_string_new(NULL);

	for (int left = g_rand_int_range(random, 0, 8); left > 0; left--)
		g_string_append(text, words[g_rand_int(random) % G_N_ELEMENTS(words)]);
	return g_string_free(text, false);
}

START_TEST(an_extent_has_the_known_lines_and_lies_in_the_file)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
		g_autofree char *name = random_text(random);

		for (int left = g_rand_int_range(random, 1, 20); left > 0; left--)
			g_ptr_array_add(lines, random_text(random));
		struct pp_line_range known = { .first = 1 + g_rand_int(random) % lines->len };

		known.last = g_rand_int_range(random, known.first, lines->len + 1);
		struct pp_line_range extent = pp_source_extent(
			&(struct pp_source_file){ .lines = lines, .tab_width = 8 },
			&(struct pp_function){ .plain_name = round % 2 ? name : "work" }, known);

		ck_assert(extent.first >= 1 && extent.first <= known.first);
		ck_assert(extent.last >= known.last && extent.last <= lines->len);
	}
}
END_TEST

/* With columns, and without. */
START_TEST(declarations_fit_until_a_line_comes_before_two_of_them)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GHashTable) marks = g_hash_table_new_full(NULL, NULL, g_free, NULL);
		const struct pp_source_facts facts = { .marks = marks };

		for (uint32_t line = 1, count = g_rand_int_range(random, 2, 30); line <= count;
		     line++) {
			int spaces = g_rand_int_range(random, 2, 9);
			g_autofree char *rest = random_text(random);
			char *name = g_strdup_printf("name_%u", line);
			struct pp_source_mark mark = { line, _i ? spaces + 1 : 0, name };

			g_ptr_array_add(names, name);
			g_ptr_array_add(lines, g_strdup_printf("%*s%s;%s", spaces, "", name, rest));
			g_hash_table_add(marks, g_memdup2(&mark, sizeof(mark)));
		}
		ck_assert_uint_eq(pp_source_find_misfit(&facts, lines), 0);
		uint32_t before = g_rand_int(random) % (lines->len - 1);

		g_ptr_array_insert(lines, before, g_strdup("//"));
		ck_assert_uint_eq(pp_source_find_misfit(&facts, lines), before + 1);
	}
}
END_TEST

START_TEST(a_function_is_found_by_its_own_name)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(pp_profile) profile = pp_profile_create(pp_recording_create());
		g_autofree char *name = g_strstrip(random_text(random));
		g_autofree char *other = random_text(random);
		uint32_t frame = pp_profile_add_label(profile, *name ? name : "work");
		uint32_t function = pp_profile_frame(profile, frame)->function;
		struct pp_sample sample = { .weight = 1,
					    .stack = pp_stacks_push(&profile->stacks,
								    PP_EMPTY_STACK, frame) };

		g_array_append_val(profile->samples, sample);
		g_autofree bool *is_chosen =
			pp_functions_named(profile, *name ? name : "work", NULL);

		ck_assert(is_chosen && is_chosen[function]);
		g_free(pp_functions_named(profile, other, NULL));
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, an_extent_has_the_known_lines_and_lies_in_the_file);
	tcase_add_loop_test(tests, declarations_fit_until_a_line_comes_before_two_of_them, 0, 2);
	tcase_add_test(tests, a_function_is_found_by_its_own_name);
}
