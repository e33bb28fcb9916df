/* The checksums in the header of a line table. */
#include <dwarf.h>
#include <string.h>

#include "symbolize/line_header.h"
#include "tests/unit/support/testing.h"

enum { PADDING = 3, MD5_SIZE = 16 };

static void put(GByteArray *out, uint64_t number, size_t size)
{
	g_byte_array_append(out, (const uint8_t *)&number, size);
}

/* A table after PADDING bytes. Each byte of a file's checksum is the file's index. */
static GByteArray *make_table(size_t offset_size, uint8_t files)
{
	// One standard opcode; one folder, as a string; the fields of a file.
	static const uint8_t start[] = { 1,
					 1,
					 1,
					 0xfb,
					 14,
					 2,
					 0,
					 1,
					 DW_LNCT_path,
					 DW_FORM_string,
					 1,
					 '/',
					 0,
					 3,
					 DW_LNCT_path,
					 DW_FORM_line_strp,
					 DW_LNCT_MD5,
					 DW_FORM_data16,
					 DW_LNCT_directory_index,
					 DW_FORM_udata };
	size_t header_size = sizeof(start) + 1 + files * (offset_size + MD5_SIZE + 1);
	GByteArray *out = g_byte_array_new();

	put(out, 0, PADDING);
	put(out, UINT32_MAX, offset_size - 4);
	put(out, 4 + offset_size + header_size, offset_size);
	put(out, 5 | 8 << 16, 4);
	put(out, header_size, offset_size);
	g_byte_array_append(out, start, sizeof(start));
	put(out, files, 1);
	for (uint8_t file = 0; file < files; file++) {
		put(out, 0, offset_size);
		for (size_t i = 0; i < MD5_SIZE; i++)
			put(out, file, 1);
		put(out, 0, 1);
	}
	return out;
}

static GPtrArray *checksums_in(const uint8_t *bytes, size_t size)
{
	return pp_line_header_checksums((struct pp_bytes){ bytes, size }, PADDING);
}

START_TEST(each_file_has_its_checksum_and_a_cut_table_has_none)
{
	for (uint8_t files = 0; files < 20; files++) {
		g_autoptr(GByteArray) table = make_table(4 << _i, files);
		g_autoptr(GPtrArray) checksums = checksums_in(table->data, table->len);

		ck_assert_uint_eq(checksums->len, files);
		for (uint8_t file = 0; file < files; file++)
			ck_assert_mem_eq(checksums->pdata[file],
					 memset((uint8_t[MD5_SIZE]){ 0 }, file, MD5_SIZE),
					 MD5_SIZE);
		for (size_t size = 0; size < table->len; size++) {
			g_autoptr(GPtrArray) none = checksums_in(table->data, size);

			ck_assert_uint_eq(none->len, 0);
		}
	}
}
END_TEST

START_TEST(damage_gives_nothing_outside_the_table)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GByteArray) table = make_table(4 << _i, 3);

		for (int i = 0; i < 2; i++)
			table->data[g_rand_int(random) % table->len] = g_rand_int(random);
		g_autoptr(GPtrArray) checksums = checksums_in(table->data, table->len);

		for (size_t i = 0; i < checksums->len; i++)
			ck_assert((size_t)((uint8_t *)checksums->pdata[i] - table->data) <=
				  table->len - MD5_SIZE);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, each_file_has_its_checksum_and_a_cut_table_has_none, 0, 2);
	tcase_add_loop_test(tests, damage_gives_nothing_outside_the_table, 0, 2);
}
