#include "format/cursor.h"
#include "format/stream/encode.h"
#include "tests/unit/support/testing.h"

START_TEST(a_read_past_the_end_yields_zero_and_stays_failed)
{
	struct pp_cursor cursor = pp_cursor_over("\x01\x02\x03", 3);

	ck_assert_uint_eq(pp_cursor_u16(&cursor), 0x0201);
	ck_assert(!cursor.failed);
	ck_assert_uint_eq(pp_cursor_u16(&cursor), 0);
	ck_assert_uint_eq(pp_cursor_u8(&cursor), 0);
	ck_assert(cursor.failed);
}
END_TEST

START_TEST(a_string_needs_its_terminator)
{
	struct pp_cursor cursor = pp_cursor_over("ab\0cd", 5);

	ck_assert_uint_eq(pp_cursor_string(&cursor).size, 2);
	ck_assert_ptr_null(pp_cursor_string(&cursor).data);
	ck_assert(cursor.failed);
}
END_TEST

START_TEST(numbers_of_every_width_come_back)
{
	uint8_t bytes[10];
	uint64_t value = UINT64_MAX >> _i;
	struct pp_cursor cursor = pp_cursor_over(bytes, pp_put_uleb(bytes, value) - bytes);

	ck_assert_uint_eq(pp_cursor_uleb(&cursor), value);
	ck_assert_uint_eq(cursor.left, 0);
}
END_TEST

START_TEST(signed_numbers_are_extended)
{
	struct pp_cursor cursor = pp_cursor_over("\x7e\x80\x7f\x3f", 4);

	ck_assert_int_eq(pp_cursor_sleb(&cursor), -2);
	ck_assert_int_eq(pp_cursor_sleb(&cursor), -128);
	ck_assert_int_eq(pp_cursor_sleb(&cursor), 63);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_read_past_the_end_yields_zero_and_stays_failed);
	tcase_add_test(tests, a_string_needs_its_terminator);
	tcase_add_loop_test(tests, numbers_of_every_width_come_back, 0, 64);
	tcase_add_test(tests, signed_numbers_are_extended);
}
