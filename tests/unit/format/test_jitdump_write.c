/* The jitdump writer, against the reader. tests/e2e/test_perf.py holds it against perf. */
#include <glib.h>
#include <string.h>

#include "format/jit/jitdump_write.h"
#include "tests/unit/support/testing.h"

#define BYTES(text) ((struct pp_bytes){ text, sizeof(text) - 1 })

static void append(void *file, const void *bytes, size_t size)
{
	g_byte_array_append(file, bytes, size);
}

static struct pp_jitdump_writer begin(GByteArray *file)
{
	struct pp_jitdump_writer writer = { append, file, 42, 0 };

	pp_jitdump_write_header(&writer, 1);
	return writer;
}

static void assert_same(struct pp_bytes got, struct pp_bytes want)
{
	ck_assert_uint_eq(got.size, want.size);
	ck_assert(want.size == 0 || memcmp(got.data, want.data, want.size) == 0);
}

START_TEST(a_load_and_a_move_read_back_whole)
{
	const uint64_t unwinding[] = { 16, 8, 0, 0x1111, 0x2222 };
	const struct pp_record load = {
		PP_RECORD_CODE_LOAD,
		{ 100, 0x7000, 4 },
		{ BYTES("f"),
		  BYTES("code"),
		  BYTES("\0\5x.js\0\2\7y.js\0"),
		  { unwinding, sizeof(unwinding) } },
	};
	const struct pp_record move = { .number = { 200, 0x7000, 4, [PP_CODE_NEW_AVMA] = 0x9000 } };
	g_autoptr(GByteArray) file = g_byte_array_new();
	struct pp_jitdump_writer writer = begin(file);
	uint8_t room[256];
	struct pp_jitdump_reader reader = { .lines_room = room, .lines_room_size = sizeof(room) };
	struct pp_record got;

	ck_assert(pp_jitdump_write_load(&writer, &load, 1));
	pp_jitdump_write_move(&writer, &move, 1);
	pp_jitdump_write_close(&writer, 300);
	struct pp_cursor input = pp_cursor_over(file->data, file->len);

	ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_RECORD);
	ck_assert_uint_eq(reader.pid, 42);
	ck_assert_mem_eq(got.number, load.number, sizeof(got.number));
	for (size_t i = 0; i < PP_RECORD_MAX_BLOBS; i++)
		assert_same(got.blob[i], load.blob[i]);
	ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_RECORD);
	ck_assert_mem_eq(got.number, move.number, sizeof(got.number));
	ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_NEEDS_MORE);
	ck_assert_uint_eq(input.left, 0);
}
END_TEST

START_TEST(empty_and_huge_code_is_refused)
{
	const uint64_t sizes[] = { 0, PP_JITDUMP_MAX_FUNCTION_SIZE, UINT64_MAX };
	const struct pp_record load = { .number = { 1, 0x7000, sizes[_i] } };
	g_autoptr(GByteArray) file = g_byte_array_new();
	struct pp_jitdump_writer writer = begin(file);

	ck_assert(!pp_jitdump_write_load(&writer, &load, 1));
	ck_assert_uint_eq(file->len, PP_JITDUMP_HEADER_SIZE);
}
END_TEST

START_TEST(any_blobs_give_a_well_framed_load)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);

	for (int round = 0; round < 2000; round++) {
		g_autoptr(GByteArray) file = g_byte_array_new();
		struct pp_jitdump_writer writer = begin(file);
		struct pp_record got, load = { .number = { 1, 0x7000, 1 + round % 40 } };
		struct pp_jitdump_reader reader = { 0 };
		uint8_t noise[4][48];

		for (size_t i = 0; i < 4; i++) {
			for (size_t j = 0; j < sizeof(noise[i]); j++)
				noise[i][j] = g_rand_int_range(random, 0, 4) * round;
			load.blob[i] =
				(struct pp_bytes){ noise[i], g_rand_int_range(random, 0, 49) };
		}
		ck_assert(pp_jitdump_write_load(&writer, &load, 1));
		struct pp_cursor input = pp_cursor_over(file->data, file->len);

		ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_RECORD);
		ck_assert_uint_eq(input.left, 0);
		ck_assert_uint_eq(got.blob[PP_CODE_BYTES].size, load.number[PP_CODE_SIZE]);
		ck_assert_ptr_eq((const uint8_t *)got.blob[PP_CODE_BYTES].data +
					 got.blob[PP_CODE_BYTES].size,
				 file->data + file->len);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, a_load_and_a_move_read_back_whole);
	tcase_add_loop_test(tests, empty_and_huge_code_is_refused, 0, 3);
	tcase_add_test(tests, any_blobs_give_a_well_framed_load);
}
