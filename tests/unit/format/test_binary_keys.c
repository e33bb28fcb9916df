/* Fingerprints of files, and the names of copies. */
#include "tests/fuzz/binary_keys.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"

static uint64_t hash_of(const uint8_t *bytes, size_t size)
{
	static uint8_t block[PP_FINGERPRINT_BLOCK];
	struct pp_fingerprint file = { .size = size };

	ck_assert(pp_fingerprint_take(read_bytes, &(struct pp_bytes){ bytes, size }, false, block,
				      &file));
	return file.hash;
}

START_TEST(any_change_to_a_small_file_or_to_the_ends_of_a_large_one_is_seen)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	size_t size = g_rand_int_range(random, 2, 4 * PP_FINGERPRINT_BLOCK);
	g_autofree uint8_t *bytes = g_malloc0(size);
	uint64_t hash = hash_of(bytes, size);

	ck_assert_uint_ne(hash_of(bytes, size - 1), hash);
	for (int i = 0; i < 50; i++) {
		size_t at = g_rand_int_range(random, 0, (int)size);
		bool is_in_an_end = at < PP_FINGERPRINT_BLOCK || size - at <= PP_FINGERPRINT_BLOCK;

		bytes[at] = 1 << i % 8;
		ck_assert_int_eq(hash_of(bytes, size) != hash, is_in_an_end);
		ck_assert(is_in_an_end ||
			  !pp_fingerprint_is_whole(&(struct pp_fingerprint){ .size = size }));
		bytes[at] = 0;
	}
}
END_TEST

START_TEST(damaged_headers_still_give_a_key)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree char *bytes = NULL;
	size_t size;

	ck_assert(g_file_get_contents("/bin/sh", &bytes, &size, NULL));
	for (int i = 0; i < 100; i++) {
		bytes[g_rand_int_range(random, 0, 512)] = (char)g_rand_int(random);
		LLVMFuzzerTestOneInput((const uint8_t *)bytes, size - i);
	}
}
END_TEST

START_TEST(only_our_own_names_are_known)
{
	static const char *const others[] = {
		"",
		"none.binary",
		"abc.binary",
		"app.binary",
		"ab-12.binary",
		"AB.binary",
		"ab.binary.bak",
		"ab.debug",
		"ab-0123456789abcdef-0123456789abcdef.binary",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		ck_assert_msg(!pp_is_copy_name(others[i]), "%s", others[i]);
	ck_assert(pp_is_copy_name("none-0123456789abcdef-0123456789abcdef.binary"));
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, any_change_to_a_small_file_or_to_the_ends_of_a_large_one_is_seen,
			    0, 10);
	tcase_add_loop_test(tests, damaged_headers_still_give_a_key, 0, 5);
	tcase_add_test(tests, only_our_own_names_are_known);
}
