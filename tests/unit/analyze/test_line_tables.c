/* The tables of one function as three versions of CPython made them, with what they say of it. */
#include <glib.h>

#include "analyze/runtimes/line_tables.h"
#include "tests/unit/support/testing.h"

#define TABLE(text)                                                                                \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}

static const struct {
	enum pp_line_format format;
	struct pp_bytes table;
	uint32_t units;
	struct {
		uint32_t start, line;
	} rows[11];
} cases[] = {
	{ PP_LINES_CPYTHON_3_8,
	  TABLE("\x00\x01\x08\x01\x0a\x7f\x00\x7f\x00\x2f\x02\x01\x0c\x02"),
	  23,
	  { { 0, 2 }, { 4, 3 }, { 9, 304 }, { 10, 305 }, { 16, 307 } } },
	{ PP_LINES_CPYTHON_3_10,
	  TABLE("\x08\x01\x0a\x01\x00\x7f\x00\x7f\x02\x2f\x08\x01\x14\x02"),
	  24,
	  { { 0, 2 }, { 4, 3 }, { 9, 304 }, { 10, 305 }, { 14, 307 } } },
	{ PP_LINES_CPYTHON_3_11,
	  TABLE("\x80\x00\xdb\x0d\x0e\x88\x01\xdc\x08\x09\x88\x21\x8e\x04\xf1\x03\x00\x0e\x0f\xf0"
		"\x5c\x09\x03\x05\x0d\xd8\x10\x11\x90\x31\x88\x76\xe4\x08\x09\x88\x21\x8d\x04\xf8"
		"\x8c\x01\x88\x21\x8d\x04\xfa"),
	  53,
	  { { 0, 1 },
	    { 1, 2 },
	    { 6, 3 },
	    { 19, 2 },
	    { 21, 304 },
	    { 22, 305 },
	    { 25, 307 },
	    { 37, 0 },
	    { 38, 307 },
	    { 50, 0 } } },
};

static uint32_t line_at(enum pp_line_format format, struct pp_bytes table, uint32_t position)
{
	const struct pp_function_record function = { .first_line = 1,
						     .line_format = format,
						     .lines = table };

	return pp_line_table_find(&function, position);
}

START_TEST(each_instruction_has_the_line_that_cpython_gives)
{
	for (uint32_t position = 0, row = 0; position < cases[_i].units; position++) {
		row += position > 0 && cases[_i].rows[row + 1].start == position;
		ck_assert_uint_eq(line_at(cases[_i].format, cases[_i].table, position),
				  cases[_i].rows[row].line);
	}
	ck_assert_uint_eq(line_at(cases[_i].format, cases[_i].table, PP_POSITION_NOT_BEGUN), 1);
	ck_assert_uint_eq(line_at(cases[_i].format, cases[_i].table, PP_POSITION_UNKNOWN), 0);
	ck_assert_uint_eq(line_at(UINT8_MAX, cases[_i].table, 0), 0);
}
END_TEST

/* A co_lnotab does not say where its last line ends, so a cut cannot be seen in it. */
START_TEST(a_table_that_is_cut_gives_the_right_line_or_none)
{
	for (size_t size = 1; size < cases[_i].table.size; size++) {
		g_autofree void *copy = g_memdup2(cases[_i].table.data, size);

		for (uint32_t position = 0; position < cases[_i].units; position++) {
			uint32_t line = line_at(cases[_i].format, (struct pp_bytes){ copy, size },
						position);

			ck_assert(line == 0 ||
				  line == line_at(cases[_i].format, cases[_i].table, position));
		}
	}
}
END_TEST

START_TEST(any_bytes_give_a_line_that_fits_an_int)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (size_t round = 0; round < 3000; round++) {
		size_t size = 1 + round % 40;
		g_autofree uint8_t *table = g_malloc(size);

		for (size_t i = 0; i < size; i++)
			table[i] = g_rand_int(random);
		ck_assert_uint_le(
			line_at(cases[_i].format, (struct pp_bytes){ table, size }, round % 97),
			INT32_MAX);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, each_instruction_has_the_line_that_cpython_gives, 0,
			    G_N_ELEMENTS(cases));
	tcase_add_loop_test(tests, a_table_that_is_cut_gives_the_right_line_or_none, 1,
			    G_N_ELEMENTS(cases));
	tcase_add_loop_test(tests, any_bytes_give_a_line_that_fits_an_int, 0, G_N_ELEMENTS(cases));
}
