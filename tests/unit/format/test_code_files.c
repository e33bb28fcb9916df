/* The readers of perf maps and jitdumps. */
#include <glib.h>

#include "format/jit/jit_clock.h"
#include "format/jit/jitdump.h"
#include "format/jit/perf_map.h"
#include "tests/unit/support/testing.h"

#define TEXT(literal) literal, sizeof(literal) - 1

static void describe(GString *out, const struct pp_record *record)
{
	g_string_append_printf(out, "%s %lx+%lx",
			       record->type == PP_RECORD_CODE_MOVE ? "move" : "load",
			       record->code.avma, record->code.size);
	if (record->type == PP_RECORD_CODE_MOVE)
		g_string_append_printf(out, " to %lx", record->code.new_avma);
	if (record->time_ns)
		g_string_append_printf(out, " at %lu", record->time_ns);
	const struct pp_bytes blobs[] = { record->code.name, record->code.bytes, record->code.lines,
					  record->code.unwinding };

	for (size_t i = 0; i < G_N_ELEMENTS(blobs); i++) {
		const uint8_t *bytes = blobs[i].data;

		for (size_t at = 0; at < blobs[i].size; at++)
			g_string_append_printf(out, g_ascii_isprint(bytes[at]) ? "%s%c" : "%s<%x>",
					       at ? "" : " ", bytes[at]);
	}
	g_string_append_c(out, ';');
}

/* What a reader makes of a file that grows by up to `step` bytes at a time. */
static char *read_growing(bool is_dump, const void *file, size_t size, int step)
{
	uint8_t room[64];
	struct pp_jitdump_reader reader = { .lines_room = room, .lines_room_size = sizeof(room) };
	GString *out = g_string_new("");
	enum pp_jitdump_status status = PP_JITDUMP_NEEDS_MORE;
	struct pp_record record;

	for (size_t done = 0, written = 0; written < size && status != PP_JITDUMP_DAMAGED;) {
		written = MIN(size, written + step);
		g_autofree void *copy = g_memdup2((const char *)file + done, written - done);
		struct pp_cursor input = pp_cursor_over(copy, written - done);

		while (is_dump ? (status = pp_jitdump_next(&reader, &input, &record)) ==
					 PP_JITDUMP_RECORD
			       : pp_perf_map_next(&input, written == size, &record))
			describe(out, &record);
		done = written - input.left;
	}
	if (status == PP_JITDUMP_DAMAGED)
		g_string_append(out, "damaged");
	return g_string_free(out, false);
}

static void check_read(bool is_dump, const void *file, size_t size, const char *want)
{
	for (int step = 1; step < 2000; step *= 3) {
		g_autofree char *got = read_growing(is_dump, file, size, step);

		ck_assert_str_eq(got, want);
	}
}

static const struct {
	const char *text;
	size_t size;
	const char *want;
} maps[] = {
	{ TEXT("7f00 1a f\n7F20 B g h\n"), "load 7f00+1a f;load 7f20+b g h;" },
	{ TEXT("0x7f00 0X1a f\n"), "load 7f00+1a f;" },
	{ TEXT("00000000000000007f00 1a f\r\n"), "load 7f00+1a f;" },
	{ TEXT("\xef\xbb\xbf 7f00\t1a  f\n\n"), "load 7f00+1a f;" },
	{ TEXT("7f00 1a f"), "load 7f00+1a f;" },
	{ TEXT("7f00 1a f\n7f20 1"), "load 7f00+1a f;" },
	{ TEXT("7f00 1a \x1b;\0\xff\r x\n"), "load 7f00+1a <1b>;<0><ff><d> x;" },
	{ TEXT("7f00 1a two\nlines of name\n7f20 1 g\n"), "load 7f00+1a two;load 7f20+1 g;" },
	{ TEXT("7f00 0 empty\n7f00 1a \n0x 1 f\n7g 1 f\n1 -1 f\n"), "" },
	{ TEXT("ffffffffffffffff 2 wraps\n10000000000007f00 1 wide\n"), "" },
};

START_TEST(a_map_reads_the_same_however_it_is_spelled_or_cut)
{
	check_read(false, maps[_i].text, maps[_i].size, maps[_i].want);
}
END_TEST

static void put(GString *out, int size, uint64_t value)
{
	g_string_append_len(out, (const char *)&value, size);
}

static GString *begin_dump(uint64_t flags)
{
	GString *dump = g_string_new("DTiJ");

	put(dump, 4, 1), put(dump, 4, 40), put(dump, 8, 62), put(dump, 4, 77);
	put(dump, 8, 1), put(dump, 8, flags);
	return dump;
}

/* A record of time 5, whose body is `count` numbers and a tail. */
static void put_record(GString *dump, uint32_t type, int count, const uint64_t *numbers,
		       const char *tail, size_t tail_size)
{
	put(dump, 4, type), put(dump, 4, 16 + 8 * count + tail_size), put(dump, 8, 5);
	for (int i = 0; i < count; i++)
		put(dump, 8, numbers[i]);
	g_string_append_len(dump, tail, tail_size);
}

static void put_load(GString *dump, uint64_t avma, uint64_t size, const char *tail, size_t length)
{
	put_record(dump, PP_JITDUMP_LOAD, 5, (uint64_t[]){ 77, avma, avma, size, 1 }, tail, length);
}

#define ROW(address, line, file) address "\0\0\0\0\0\0\0" line "\0\0\0\0\0\0\0" file "\0"

static GString *whole_dump(void)
{
	GString *dump = begin_dump(0);

	put_record(dump, PP_JITDUMP_LINES, 2, (uint64_t[]){ 0x10, 4 },
		   TEXT(ROW("\x10", "\x07", "a.c") ROW("\x12", "\x08", "\xff")
				ROW("\x11", "\x09", "back") ROW("\x13", "\x09", "outside")));
	put_record(dump, 99, 0, NULL, TEXT("unknown"));
	put_record(dump, PP_JITDUMP_UNWINDING, 3, (uint64_t[]){ 1, 0, 0 }, TEXT("upadding"));
	put_load(dump, 0x10, 3, TEXT("f\n\0abc"));
	put_load(dump, 0x20, 0, TEXT("empty\0"));
	put_load(dump, 0x20, 9, TEXT("no code\0"));
	put_record(dump, PP_JITDUMP_MOVE, 6, (uint64_t[]){ 77, 0x30, 0x10, 0x30, 3, 1 }, "", 0);
	put_record(dump, PP_JITDUMP_CLOSE, 0, NULL, "", 0);
	return dump;
}

START_TEST(lines_and_unwind_data_go_with_the_next_load)
{
	g_autoptr(GString) dump = whole_dump();

	check_read(true, dump->str, dump->len,
		   "load 10+3 at 5 f<a> abc <0><7>a.c<0><2><8>a.c<0> "
		   "<1><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0><0>u;"
		   "load 20+9 at 5 no code;move 10+3 to 30 at 5;");
}
END_TEST

START_TEST(a_dump_cut_anywhere_gives_its_whole_records)
{
	g_autoptr(GString) dump = whole_dump();
	g_autofree char *all = read_growing(true, dump->str, dump->len, 1000);

	for (size_t size = 0; size < dump->len; size++) {
		g_autofree char *some = read_growing(true, dump->str, size, 1000);

		ck_assert(g_str_has_prefix(all, some));
	}
}
END_TEST

START_TEST(times_in_cycles_are_left_out)
{
	g_autoptr(GString) dump = begin_dump(PP_JITDUMP_ARCH_TIMESTAMP);

	put_load(dump, 0x10, 1, TEXT("f\0c"));
	check_read(true, dump->str, dump->len, "load 10+1 f c;");
}
END_TEST

#define SECOND_NS UINT64_C(1000000000)

/* A process that began at 100 s, seen at 160 s. The machine has been suspended for an hour. */
static const struct pp_jit_times minute_old = { 100 * SECOND_NS, 160 * SECOND_NS,
						1700000060 * SECOND_NS, 3760 * SECOND_NS };

START_TEST(a_stamp_of_any_clock_and_unit_gives_the_same_time)
{
	static const uint64_t seconds[] = { 130, 1700000030, 3730 };
	static const uint64_t per_second[] = { SECOND_NS, 1000000, 1000 };
	struct pp_jit_clock clock = { 0 };
	uint64_t unit = per_second[_i / 3], stamp = seconds[_i % 3] * unit;

	ck_assert_uint_eq(pp_jit_clock_convert(&clock, &minute_old, stamp), 130 * SECOND_NS);
	ck_assert_uint_eq(pp_jit_clock_convert(&clock, &minute_old, stamp - 31 * unit), 0);
	ck_assert_uint_eq(pp_jit_clock_convert(&clock, &minute_old, stamp + 31 * unit), 0);
}
END_TEST

START_TEST(microseconds_stay_so_once_they_could_be_nanoseconds)
{
	struct pp_jit_times times = { .earliest_ns = SECOND_NS, .now_ns = 3 * SECOND_NS };
	struct pp_jit_clock clock = { 0 };

	ck_assert_uint_eq(pp_jit_clock_convert(&clock, &times, 2000000), 2 * SECOND_NS);
	times.now_ns = 5001 * SECOND_NS;
	ck_assert_uint_eq(pp_jit_clock_convert(&clock, &times, 5 * SECOND_NS), 5000 * SECOND_NS);
}
END_TEST

START_TEST(damage_is_told_and_keeps_what_came_before)
{
	g_autoptr(GString) dump = begin_dump(0);
	const uint32_t sizes[] = { 0, 20, PP_JITDUMP_MAX_FUNCTION_SIZE + 1 };

	put_load(dump, 0x10, 1, TEXT("f\0c"));
	put(dump, 4, PP_JITDUMP_LOAD), put(dump, 4, sizes[_i]), put(dump, 8, 5), put(dump, 8, 0);
	check_read(true, dump->str, dump->len, "load 10+1 at 5 f c;damaged");
	check_read(true, TEXT("JiTD, which is of the other byte order"), "damaged");
}
END_TEST

START_TEST(mutated_files_read_the_same_in_any_pieces)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int round = 0; round < 2000; round++) {
		g_autoptr(GString) file = _i ? whole_dump() : g_string_new(maps[round % 4].text);

		for (int changes = round % 5; changes > 0; changes--)
			file->str[g_rand_int_range(random, 0, file->len)] = g_rand_int(random);
		g_autofree char *at_once = read_growing(_i, file->str, file->len, 1000);
		g_autofree char *in_pieces = read_growing(_i, file->str, file->len, 1 + round % 50);

		ck_assert_str_eq(at_once, in_pieces);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_stamp_of_any_clock_and_unit_gives_the_same_time, 0, 9);
	tcase_add_test(tests, microseconds_stay_so_once_they_could_be_nanoseconds);
	tcase_add_loop_test(tests, a_map_reads_the_same_however_it_is_spelled_or_cut, 0,
			    G_N_ELEMENTS(maps));
	tcase_add_test(tests, lines_and_unwind_data_go_with_the_next_load);
	tcase_add_test(tests, a_dump_cut_anywhere_gives_its_whole_records);
	tcase_add_test(tests, times_in_cycles_are_left_out);
	tcase_add_loop_test(tests, damage_is_told_and_keeps_what_came_before, 0, 3);
	tcase_add_loop_test(tests, mutated_files_read_the_same_in_any_pieces, 0, 2);
}
