/* The jitdump writer, against the reader. tests/e2e/test_perf.py holds it against perf. */
#include <elf.h>
#include <glib.h>
#include <string.h>

#include "format/jit/jitdump_write.h"
#include "format/stream/layout.h"
#include "tests/unit/support/testing.h"

#define BYTES(text) ((struct pp_bytes){ text, sizeof(text) - 1 })

static void append(void *file, const void *bytes, size_t size)
{
	g_byte_array_append(file, bytes, size);
}

static struct pp_jitdump_writer begin(GByteArray *file)
{
	struct pp_jitdump_writer writer = { append, file, 42, 0 };

	pp_jitdump_write_header(&writer, EM_X86_64, 1);
	return writer;
}

static void assert_same(struct pp_bytes got, struct pp_bytes want)
{
	ck_assert_uint_eq(got.size, want.size);
	ck_assert(want.size == 0 || memcmp(got.data, want.data, want.size) == 0);
}

static void assert_same_record(const struct pp_record *got, const struct pp_record *want)
{
	struct pp_record_layout layout = pp_record_layout(want->type);

	ck_assert_uint_eq(got->type, want->type);
	ck_assert_uint_eq(got->time_ns, want->time_ns);
	ck_assert_mem_eq(got->words, want->words, layout.numbers * sizeof(*got->words));
	for (size_t i = 0; i < layout.blobs; i++)
		assert_same(pp_record_blob(got, i), pp_record_blob(want, i));
}

START_TEST(a_load_and_a_move_read_back_whole)
{
	const uint64_t unwinding[] = { 16, 8, 0, 0x1111, 0x2222 };
	const struct pp_record load = {
		.type = PP_RECORD_CODE_LOAD,
		.time_ns = 100,
		.code = { .avma = 0x7000,
			  .size = 4,
			  .name = BYTES("f"),
			  .bytes = BYTES("code"),
			  .lines = BYTES("\0\5x.js\0\2\7y.js\0"),
			  .unwinding = { unwinding, sizeof(unwinding) } },
	};
	const struct pp_record move = {
		.type = PP_RECORD_CODE_MOVE,
		.time_ns = 200,
		.code = { .avma = 0x7000, .size = 4, .new_avma = 0x9000 },
	};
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
	assert_same_record(&got, &load);
	ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_RECORD);
	assert_same_record(&got, &move);
	ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_NEEDS_MORE);
	ck_assert_uint_eq(input.left, 0);
}
END_TEST

START_TEST(empty_and_huge_code_is_refused)
{
	const uint64_t sizes[] = { 0, PP_JITDUMP_MAX_FUNCTION_SIZE, UINT64_MAX };
	const struct pp_record load = {
		.time_ns = 1,
		.code = { .avma = 0x7000, .size = sizes[_i] },
	};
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
		struct pp_record got, load = {
			.time_ns = 1,
			.code = { .avma = 0x7000, .size = 1 + round % 40 },
		};
		struct pp_jitdump_reader reader = { 0 };
		struct pp_bytes *blobs[] = { &load.code.name, &load.code.bytes, &load.code.lines,
					     &load.code.unwinding };
		uint8_t noise[4][48];

		for (size_t i = 0; i < 4; i++) {
			for (size_t j = 0; j < sizeof(noise[i]); j++)
				noise[i][j] = g_rand_int_range(random, 0, 4) * round;
			*blobs[i] = (struct pp_bytes){ noise[i], g_rand_int_range(random, 0, 49) };
		}
		ck_assert(pp_jitdump_write_load(&writer, &load, 1));
		struct pp_cursor input = pp_cursor_over(file->data, file->len);

		ck_assert_int_eq(pp_jitdump_next(&reader, &input, &got), PP_JITDUMP_RECORD);
		ck_assert_uint_eq(input.left, 0);
		ck_assert_uint_eq(got.code.bytes.size, load.code.size);
		ck_assert_ptr_eq((const uint8_t *)got.code.bytes.data + got.code.bytes.size,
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
