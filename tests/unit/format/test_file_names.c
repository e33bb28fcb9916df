/* The names in an output folder, and paths, which must lead where the kernel would have led. */
#include <fcntl.h>

#include "analyze/base/temp_dir.h"
#include "tests/fuzz/file_names.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/support/testing.h"

START_TEST(only_our_own_names_are_known)
{
	static const char *const others[] = {
		"",
		"incident",
		"20261229-140300",
		"20261229-140300-7-kept",
		"2026-12-29-7",
		"7-100.preprof.bak",
		"07-100.preprof",
		"7-100-0.preprof",
		"7.preprof",
		"7-1-2-3.preprof",
		"20261229-140300.preprof",
		"user-0",
		"user-07",
		"user-7x",
		"user-4294967303",
		"user-",
	};
	struct pp_piece_id piece;

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		ck_assert_msg(!pp_is_run_name(others[i]) &&
				      !pp_piece_parse_name(others[i], &piece) &&
				      !pp_user_folder_parse_name(others[i]),
			      "%s", others[i]);
	ck_assert(pp_piece_parse_name("7-100-3.preprof", &piece));
	ck_assert(piece.pid == 7 && piece.start_ns == 100 && piece.number == 3);
	ck_assert_uint_eq(pp_user_folder_parse_name("user-4294967294"), 4294967294);
}
END_TEST

START_TEST(a_run_is_named_after_its_time_and_never_twice)
{
	struct pp_temp_dir *dir = pp_temp_dir_create(NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	char name[PP_RUN_NAME_SIZE];

	for (int round = 0; round < 100; round++) {
		uint32_t seconds = g_rand_int(random);
		g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
		g_autofree char *first = g_date_time_format(time, "%Y%m%d-%H%M%S-77");
		g_autofree char *second = g_strconcat(first, "-2", NULL);

		for (int again = 0; again < 2; again++) {
			ck_assert_int_eq(
				pp_run_make(&pp_tool_file_calls, dir->path, seconds, 77, name), 0);
			ck_assert_str_eq(name, again ? second : first);
			ck_assert(pp_is_run_name(name));
		}
	}
	pp_temp_dir_destroy(dir);
}
END_TEST

static void make_tree(void)
{
	g_autofree char *here = g_get_current_dir();
	const char *const links[][2] = { { "a/b", "down" },	 { "../..", "a/b/up" },
					 { here, "a/top" },	 { "loop", "loop" },
					 { "none", "dangling" }, { "down/", "a/b/down" },
					 { "file", "named" } };

	ck_assert(g_mkdir_with_parents("a/b", 0700) == 0 &&
		  g_file_set_contents("file", "", 0, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
		ck_assert_int_eq(symlink(links[i][0], links[i][1]), 0);
}

/* The inode, or the negative errno. */
static long inode_of(long fd)
{
	struct stat status;

	if (fd < 0)
		return fd;
	ck_assert(fstat((int)fd, &status) == 0 && close((int)fd) == 0);
	return (long)status.st_ino;
}

static long kernels_inode(int folder, const char *path, int flags)
{
	int fd = openat(folder, path, O_PATH | flags);

	return inode_of(fd < 0 ? -errno : fd);
}

START_TEST(the_users_own_links_lead_where_the_kernel_leads)
{
	static const char *const names[] = { "a",   "a",    "b",	"down", "up",
					     "top", "loop", "dangling", "file", "named",
					     ".",   "..",   "" };
	struct pp_temp_dir *dir = pp_temp_dir_create(NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	ck_assert_int_eq(chdir(dir->path), 0);
	make_tree();
	for (int round = 0; round < 3000; round++) {
		g_autoptr(GString) path = g_string_new(round % 2 ? dir->path : ".");
		struct pp_path_end end;

		for (int parts = round % 6; parts > 0; parts--)
			g_string_append_printf(path, "/%s",
					       names[g_rand_int(random) % G_N_ELEMENTS(names)]);
		ck_assert_msg(inode_of(pp_path_open_folder(&pp_tool_file_calls, path->str, 0)) ==
				      kernels_inode(AT_FDCWD, path->str, O_DIRECTORY),
			      "%s", path->str);
		long parent = pp_path_open_parent(&pp_tool_file_calls, path->str, &end);

		if (parent >= 0) {
			ck_assert_int_eq(kernels_inode((int)parent, end.name, O_NOFOLLOW),
					 kernels_inode(AT_FDCWD, path->str, 0));
			close((int)parent);
		}
		LLVMFuzzerTestOneInput((const uint8_t *)path->str, path->len);
	}
	ck_assert_int_eq(chdir("/"), 0);
	pp_temp_dir_destroy(dir);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, only_our_own_names_are_known);
	tcase_add_test(tests, a_run_is_named_after_its_time_and_never_twice);
	tcase_add_loop_test(tests, the_users_own_links_lead_where_the_kernel_leads, 0, 2);
}
