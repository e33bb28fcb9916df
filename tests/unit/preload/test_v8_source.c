/* Lines and inlined functions from heaps of V8's that are made by hand, read back as the tools do.
 */
#include "analyze/model/address_map.h"
#include "analyze/runtimes/jit_frames.h"
#include "tests/unit/support/made_v8.h"
#include "tests/unit/support/testing.h"

enum { POSITIONS = 20 };

static uint32_t line_at(const struct pp_v8_source *source, uint64_t offset)
{
	const char *file;

	return pp_code_find_line(&(struct pp_code){ .lines = pp_code_table_bytes(&source->lines) },
				 offset, &file);
}

/* The first is where the function is entered. The rest are at bytecodes. */
static void draw_positions(GRand *random, struct pp_made_v8_position *positions_ret)
{
	positions_ret[0] = (struct pp_made_v8_position){ -1, 5, 0 };
	for (int32_t i = 1, offset = 4; i < POSITIONS;
	     i++, offset += 2 * g_rand_int_range(random, 0, 5))
		positions_ret[i] =
			(struct pp_made_v8_position){ offset, g_rand_int_range(random, 1, 101), 0 };
}

static const struct pp_made_v8_position *position_at(const struct pp_made_v8_position *positions,
						     int32_t offset)
{
	size_t i = POSITIONS - 1;

	while (positions[i].offset > offset)
		i--;
	return &positions[i];
}

START_TEST(bytecode_and_its_baseline_code_have_the_same_lines)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_v8_heap *heap = pp_made_v8_heap(_i % 2);
	struct pp_made_v8_position positions[POSITIONS];

	draw_positions(random, positions);
	struct pp_v8_code bytecode = pp_made_v8_bytecode(
		pp_made_v8_function("outer", "a.js", 5, _i * 5), positions, POSITIONS);
	struct pp_v8_code baseline = pp_made_v8_baseline(&bytecode);
	struct pp_v8_source slow = pp_v8_source_read(heap, &bytecode),
			    fast = pp_v8_source_read(heap, &baseline);

	for (int32_t offset = -1; offset < PP_MADE_V8_CODE_SIZE; offset++) {
		uint32_t line = position_at(positions, offset)->line;
		uint64_t start = offset < 0 ? 4 : 7 + 3 * (MAX(offset, 2) / 2 - 1);

		ck_assert_uint_eq(line_at(&slow, offset + 1), line);
		ck_assert_uint_eq(line_at(&fast, start), line);
		ck_assert_uint_eq(line_at(&fast, start + 2), line);
	}
	ck_assert_uint_eq(slow.name.size, strlen("JS:*outer a.js:5:3"));
	ck_assert_mem_eq(slow.name.bytes, "JS:*outer a.js:5:3", slow.name.size);
	pp_v8_source_free(&slow);
	pp_v8_source_free(&fast);
}
END_TEST

START_TEST(optimized_code_has_its_inlined_functions_and_the_line_of_their_call)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_v8_heap *heap = pp_made_v8_heap(_i % 2);
	uint64_t outer = pp_made_v8_function("outer", "a.js", 5, 0);
	// The third is a recursion. The fourth has no script, and hides the fifth.
	const struct pp_made_v8_inlining inlinings[] = {
		{ pp_made_v8_function("first", "b.js", 20, 80), { 0, 7, 0 } },
		{ pp_made_v8_function("a.second", "c.js", 1, 3), { 0, 22, 1 } },
		{ 0, { 0, 8, 0 } },
		{ pp_made_v8_string(random, (const uint16_t[]){ 'a' }, 1), { 0, 9, 0 } },
		{ pp_made_v8_function("fifth", "b.js", 30, 0), { 0, 1, 4 } },
	};
	static const char *const inlined[] = { "",
					       "JS:*first b.js:20:3",
					       "JS:*first b.js:20:3;JS:*a.second c.js:1:3",
					       "JS:*outer a.js:5:3",
					       "",
					       "" };
	static const uint32_t call_lines[] = { 0, 7, 7, 8, 9, 9 };
	struct pp_made_v8_position positions[POSITIONS];

	draw_positions(random, positions);
	for (size_t i = 1; i < POSITIONS; i++)
		positions[i].inlining = g_rand_int_range(random, 0, G_N_ELEMENTS(inlined));
	struct pp_v8_code code = pp_made_v8_optimized(outer, positions + 1, POSITIONS - 1,
						      inlinings, G_N_ELEMENTS(inlinings));
	struct pp_v8_source source = pp_v8_source_read(heap, &code);

	for (int32_t offset = 0; offset < PP_MADE_V8_CODE_SIZE; offset++) {
		const struct pp_made_v8_position *position = position_at(positions, offset);
		g_autoptr(GPtrArray) spellings = g_ptr_array_new();

		pp_jit_inlined_methods(
			&(struct pp_code){ .inlines = pp_code_table_bytes(&source.inlines) },
			offset, spellings);
		g_ptr_array_add(spellings, NULL);
		g_autofree char *joined = g_strjoinv(";", (char **)spellings->pdata);

		ck_assert_str_eq(joined, inlined[position->inlining]);
		ck_assert_uint_eq(line_at(&source, offset),
				  call_lines[position->inlining] ?: position->line);
	}
	pp_v8_source_free(&source);
}
END_TEST

START_TEST(tables_that_do_not_fit_their_code_give_no_lines)
{
	struct pp_v8_heap *heap = pp_made_v8_heap(_i);
	const struct pp_made_v8_position positions[] = { { -1, 5, 0 }, { 100, 6, 0 } };
	struct pp_v8_code codes[2] = { pp_made_v8_bytecode(pp_made_v8_function("f", "a.js", 5, 0),
							   positions, 2) };

	codes[1] = pp_made_v8_baseline(&codes[0]);
	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
		codes[i].size = 50;
		struct pp_v8_source source = pp_v8_source_read(heap, &codes[i]);

		ck_assert_uint_eq(source.lines.size, 0);
		pp_v8_source_free(&source);
	}
}
END_TEST

START_TEST(strings_of_every_shape_become_utf8)
{
	static const gunichar letters[] = { 'a', 0x7f, 0x80, 0xe9, 0x7ff, 0x800, 0x4e2d, 0x1d4b3 };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (int round = 0; round < 2000; round++) {
		struct pp_v8_heap *heap = pp_made_v8_heap(false);
		g_autoptr(GString) text = g_string_new("");
		struct pp_code_table read = { 0 };
		long length;

		for (int left = g_rand_int_range(random, 0, 12); left > 0; left--)
			g_string_append_unichar(
				text, letters[g_rand_int_range(random, 0, round % 2 ? 4 : 8)]);
		g_autofree uint16_t *units = g_utf8_to_utf16(text->str, -1, NULL, &length, NULL);

		ck_assert(pp_v8_put_string(heap, pp_made_v8_string(random, units, length), &read));
		pp_code_table_put_text(&read, "");
		ck_assert_str_eq((const char *)read.bytes, text->str);
		pp_code_table_free(&read);
	}
}
END_TEST

START_TEST(damage_does_no_harm)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	unsigned with_lines = 0;

	ck_assert_uint_eq(pp_made_v8_read_damaged((struct pp_bytes){ 0 }), 3);
	for (int round = 0; round < 3000; round++) {
		uint32_t damage[16];

		for (size_t i = 0; i < G_N_ELEMENTS(damage); i++)
			damage[i] = g_rand_int(random);
		with_lines += pp_made_v8_read_damaged((struct pp_bytes){ damage, sizeof(damage) });
	}
	ck_assert(with_lines > 1000 && with_lines < 9000);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, bytecode_and_its_baseline_code_have_the_same_lines, 0, 20);
	tcase_add_loop_test(
		tests, optimized_code_has_its_inlined_functions_and_the_line_of_their_call, 0, 20);
	tcase_add_loop_test(tests, tables_that_do_not_fit_their_code_give_no_lines, 0, 2);
	tcase_add_test(tests, strings_of_every_shape_become_utf8);
	tcase_add_test(tests, damage_does_no_harm);
}
