/* The store of binaries: its bound, what it removes, and what it refuses. */
#include <fcntl.h>
#include <unistd.h>

#include "analyze/store/carried.h"
#include "analyze/store/store.h"
#include "format/files/binary_keys.h"
#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"

enum { SIZE = 1000 };

/* Keep the file `source`. Returns whether there was no error. */
static bool add(struct pp_store *store, const char *entry, const char *name, const char *then)
{
	g_autoptr(GError) error = NULL;
	int fd = open("source", O_RDONLY);
	struct stat status;

	ck_assert_int_eq(fstat(fd, &status), 0);
	if (then)
		pp_built_run(then);
	g_free(pp_store_add(store, entry, name, fd, &status, &error));
	close(fd);
	return !error;
}

static struct pp_store *open_store(unsigned files)
{
	pp_built_run("head -c 1000 /bin/sh >source");
	return pp_store_open("store", files * SIZE, NULL);
}

static const char *listing(void)
{
	return pp_built_run("cd store && find . ! -type d | sort | tr '\\n' ' '");
}

START_TEST(the_entry_that_was_used_longest_ago_goes_and_nothing_of_others)
{
	pp_built_run(
		"mkdir -m 700 store && cd store && mkdir -p aa/deep bb cc notes ../outside &&"
		"for f in aa/aa.binary aa/mine.txt bb/bb.binary cc/cc.binary notes/aa.binary "
		"../outside/dd.binary; do head -c 1000 /bin/sh >$f; done && touch aa/deep/a.dwo &&"
		"ln -s ../outside dd && touch -h -d 2001-01-01 dd notes && touch -d 2002-01-01 bb "
		"&&"
		"touch -d 2003-01-01 aa && touch -d 2004-01-01 cc");
	g_autoptr(pp_store) store = open_store(3);

	pp_store_use(store, "bb");
	ck_assert(add(store, "ee", "ee.binary", NULL));
	ck_assert_str_eq(listing(),
			 "./aa/mine.txt ./bb/bb.binary ./cc/cc.binary ./dd ./ee/ee.binary "
			 "./notes/aa.binary ");
	pp_built_run("test -e outside/dd.binary && cmp source store/ee/ee.binary");
}
END_TEST

START_TEST(nothing_goes_for_a_file_that_cannot_fit)
{
	pp_built_run("mkdir -m 700 store store/aa && echo >store/aa/aa.binary");
	g_autoptr(pp_store) store = open_store(2);

	ck_assert(add(store, "bb", "bb.binary", NULL));
	pp_built_run("head -c 1001 /bin/sh >source");
	ck_assert(!add(store, "cc", "cc.binary", NULL));
	ck_assert_str_eq(listing(), "./aa/aa.binary ./bb/bb.binary ");
}
END_TEST

START_TEST(a_file_that_changes_meanwhile_is_not_kept)
{
	static const char *const changes[] = { "truncate -s 10 source", "echo >>source",
					       "touch -d 2001-01-01 source" };
	g_autoptr(pp_store) store = open_store(9);

	ck_assert(!add(store, "aa", "aa.binary", changes[_i]));
	ck_assert_str_eq(listing(), "");
}
END_TEST

START_TEST(no_name_leads_out_of_an_entry)
{
	g_autoptr(pp_store) store = open_store(9);

	ck_assert(!add(store, "aa", "../a.dwo", NULL) && !add(store, "aa", "/a.dwo", NULL) &&
		  !add(store, "..", "aa.binary", NULL) && !add(store, "aa", ".profile", NULL));
	ck_assert(add(store, "aa", "objects/a.dwo", NULL));
	ck_assert_str_eq(listing(), "./aa/objects/a.dwo ");
}
END_TEST

START_TEST(the_same_bytes_under_related_keys_are_one_file)
{
	g_autoptr(pp_store) store = open_store(9);

	ck_assert(add(store, "0123456789abcdef", "0123456789abcdef.binary", NULL));
	ck_assert(add(store, "0123456789abcdef.user-7", "0123456789abcdef.binary", NULL));
	pp_built_run("tail -c 1000 /bin/sh >source");
	ck_assert(add(store, "0123456789abcdef.user-8", "0123456789abcdef.binary", NULL));
	ck_assert_str_eq(pp_built_run("stat -c %h store/*/* | sort | tr -d '\\n'"), "122");
}
END_TEST

START_TEST(a_folder_that_others_can_write_to_is_refused)
{
	pp_built_run("mkdir -m 777 store");
	ck_assert_ptr_null(open_store(9));
}
END_TEST

enum { PARTS = 8, WHOLE = PARTS, MISPLACED, CASES };

/* Part `flaw` is left out. Parts end at random places, and the one at offset 0 comes last. */
static void add_parts(struct pp_image *image, const char *name, struct pp_bytes file, int flaw)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(flaw);
	size_t end = file.size;

	for (int i = 0; i < PARTS; i++) {
		size_t start = i == PARTS - 1 ? 0 : end - g_rand_int_range(random, 1, (int)end / 2);
		struct pp_binary_part_record part = { i,
						      start,
						      file.size,
						      pp_text_bytes(name),
						      { (const char *)file.data + start,
							end - start } };

		part.offset += flaw == MISPLACED && i == 0;
		if (i != flaw)
			pp_image_add_record(image,
					    &(struct pp_record){ .type = PP_RECORD_BINARY_PART,
								 .binary_part = part });
		end = start;
	}
}

START_TEST(a_copy_in_a_recording_is_used_only_if_it_is_whole)
{
	g_autoptr(pp_recording) recording = pp_recording_create();
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	g_autofree char *bytes = NULL;
	size_t size;

	pp_built_run("echo 'int main(void) { return 0; }' | cc -x c - -o program");
	ck_assert(g_file_get_contents("program", &bytes, &size, NULL));
	struct pp_binary *binary = pp_built_binary(symbolizer);
	g_autofree char *name = g_strconcat(pp_binary_key_text(binary), PP_COPY_BINARY, NULL);

	add_parts(pp_recording_begin_image(recording, "1.preprof",
					   &(struct pp_record){ .type = PP_RECORD_PROCESS }),
		  name, (struct pp_bytes){ bytes, size }, _i);
	pp_recording_finish(recording);
	pp_carried_offer(recording, symbolizer);
	ck_assert_int_eq(unlink("program"), 0);
	ck_assert_int_eq(pp_binary_status(binary).level,
			 _i == WHOLE ? PP_SYMBOLS_FUNCTIONS : PP_SYMBOLS_NO_FILE);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, pp_built_leave);
	tcase_add_test(tests, the_entry_that_was_used_longest_ago_goes_and_nothing_of_others);
	tcase_add_test(tests, nothing_goes_for_a_file_that_cannot_fit);
	tcase_add_loop_test(tests, a_file_that_changes_meanwhile_is_not_kept, 0, 3);
	tcase_add_test(tests, no_name_leads_out_of_an_entry);
	tcase_add_test(tests, the_same_bytes_under_related_keys_are_one_file);
	tcase_add_loop_test(tests, a_copy_in_a_recording_is_used_only_if_it_is_whole, 0, CASES);
	tcase_add_test(tests, a_folder_that_others_can_write_to_is_refused);
}
