#include <glib.h>

#include "format/go/inlining.h"
#include "tests/unit/support/made_go.h"
#include "tests/unit/support/testing.h"

static uint8_t bytes[PP_MADE_GO_BYTES];

static const struct pp_made_go_options builds[] = {
	{ .format = PP_GO_1_2 },
	{ .format = PP_GO_1_16 },
	{ .format = PP_GO_1_18 },
	{ .format = PP_GO_1_20 },
	{ .format = PP_GO_1_20, .base_word = 43 }, /* Go 1.27 */
	{ .format = PP_GO_1_2, .bias = 0x7f0000000000 },
	{ .format = PP_GO_1_20, .bias = 0x7f0000000000 },
	{ .format = PP_GO_1_16, .is_from_lld = true },
	{ .format = PP_GO_1_20, .is_from_lld = true, .bias = 0x7f0000000000 },
};

static uint64_t search(const struct pp_go_image *image)
{
	struct pp_go_range data;
	size_t next = 0;

	ck_assert(pp_go_image_next_data(image, &next, &data));
	return pp_go_module_search(image, data);
}

static struct pp_go_table open_build(struct pp_made_go_options options)
{
	struct pp_go_image image = pp_made_go_build(bytes, pp_made_go_program, options);
	struct pp_go_table table;

	ck_assert_uint_eq(search(&image), PP_MADE_GO_MODULE);
	ck_assert(pp_go_table_open(&image, PP_MADE_GO_MODULE, &table));
	ck_assert_int_eq(table.format, options.format);
	return table;
}

START_TEST(every_instruction_has_its_function_line_and_frame_size)
{
	struct pp_go_table table = open_build(builds[_i]);
	struct pp_go_function function;
	struct pp_go_value offset;

	for (unsigned n = 0; n < PP_MADE_GO_COUNT; n++) {
		const struct pp_made_go_function *made = &pp_made_go_program[n];
		unsigned at = 0;

		for (unsigned run = 0; made->sp[run].bytes; run++) {
			for (unsigned end = at + made->sp[run].bytes; at < end; at++) {
				uint64_t svma = pp_made_go_svma(n, at);

				ck_assert(pp_go_function_at(&table, svma, &function));
				ck_assert_str_eq(function.name.data, made->name);
				ck_assert_uint_eq(pp_go_line(&table, &function, svma),
						  10 * n + (at >= 8));
				ck_assert_str_eq(pp_go_file(&table, &function, svma).data,
						 made->writes_sp ? "asm.s" : "shop.go");
				ck_assert(pp_go_sp_offset(&table, &function, svma, &offset));
				ck_assert_int_eq(offset.value, made->sp[run].offset);
			}
		}
		ck_assert(!pp_go_sp_offset(&table, &function, pp_made_go_svma(n, at), &offset));
		ck_assert(pp_go_may_write_sp(&table, &function) == made->writes_sp);
	}
	ck_assert(!pp_go_function_at(&table, PP_MADE_GO_CODE - 1, &function));
	ck_assert(!pp_go_function_at(&table, pp_made_go_svma(PP_MADE_GO_COUNT, 0), &function));
}
END_TEST

START_TEST(an_inlined_call_leads_to_its_call_site)
{
	struct pp_go_table table = open_build(builds[_i]);
	uint64_t svma = pp_made_go_svma(PP_MADE_GO_SERVE, 12);
	struct pp_go_inlining inlining;
	struct pp_go_inlined_call call;
	struct pp_go_function function;

	ck_assert(pp_go_inlining_open(&table, &inlining));
	ck_assert(pp_go_function_at(&table, svma, &function));
	ck_assert(pp_go_inlined_call_at(&table, &inlining, &function, svma, &call));
	ck_assert_str_eq(call.name.data, "main.parse[go.shape.int]");
	ck_assert_uint_eq(call.call_svma, pp_made_go_svma(PP_MADE_GO_SERVE, 4));
	ck_assert(!pp_go_inlined_call_at(&table, &inlining, &function, call.call_svma, &call));
}
END_TEST

START_TEST(what_is_not_known_is_refused)
{
	struct pp_go_table table =
		open_build((struct pp_made_go_options){ .format = PP_GO_1_20, .base_word = 60 });

	ck_assert(!pp_go_inlining_open(&table, &(struct pp_go_inlining){ 0 }));
	bytes[PP_MADE_GO_TABLE] = 0xf2;
	ck_assert_uint_eq(search(&table.image), 0);
}
END_TEST

START_TEST(a_damaged_object_is_read_and_walked_in_bounds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned found = 0;
	uint8_t input[600];

	for (int round = 0; round < 1000; round++) {
		for (size_t i = 0; i < sizeof(input); i++)
			input[i] = (uint8_t)g_rand_int(random);
		found += pp_made_go_garbage(input, g_rand_int_range(random, 0, sizeof(input)));
	}
	ck_assert_uint_gt(found, 1000);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, every_instruction_has_its_function_line_and_frame_size, 0,
			    G_N_ELEMENTS(builds));
	tcase_add_loop_test(tests, an_inlined_call_leads_to_its_call_site, 0, G_N_ELEMENTS(builds));
	tcase_add_test(tests, what_is_not_known_is_refused);
	tcase_add_loop_test(tests, a_damaged_object_is_read_and_walked_in_bounds, 0, 4);
}
