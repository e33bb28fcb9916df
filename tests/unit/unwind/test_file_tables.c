/* The unwind tables that only an object's file has, from what compilers and linkers write. */
#include "tests/unit/support/built.h"
#include "tests/unit/support/made_file.h"
#include "tests/unit/support/testing.h"
#include "unwind/step/table_step.h"

/* Under an emulator, plain gcc is the host's. */
#ifdef __aarch64__
#define GCC "aarch64-linux-gnu-gcc"
#define CLANG "clang --target=aarch64-linux-gnu"
#else
#define GCC "gcc"
#define CLANG "clang"
#endif

#define MARKS " $F \"$S/marks.c\" "
#define ONLY_DEBUG_FRAME "-fno-asynchronous-unwind-tables -fno-unwind-tables "

static const struct {
	const char *needs, *commands;
} builds[] = {
	{ GCC, GCC MARKS ONLY_DEBUG_FRAME },
	{ GCC, GCC MARKS "-Wl,--no-eh-frame-hdr" },
	{ GCC, GCC MARKS ONLY_DEBUG_FRAME "-no-pie -Wl,--no-eh-frame-hdr" },
	{ GCC, GCC MARKS ONLY_DEBUG_FRAME "-fno-dwarf2-cfi-asm -gdwarf64" },
	{ GCC, GCC MARKS "-static" },
	{ "clang", CLANG MARKS ONLY_DEBUG_FRAME "-gdwarf64" },
};

static struct pp_bytes read_file(const char *path)
{
	char *bytes;
	size_t size;

	ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
	return (struct pp_bytes){ bytes, size };
}

START_TEST(a_function_has_its_bounds_and_its_rule)
{
	pp_built_run(builds[_i].commands);

	g_auto(GStrv) lines = g_strsplit(
		pp_built_run("nm -S program | grep -E ' (main|holder|exported|two_parts)$'"), "\n",
		-1);
	struct pp_bytes file = read_file("program"), tables = pp_made_file_tables(file);

	ck_assert_uint_eq(g_strv_length(lines), 4 + 1);
	for (char **line = lines, *rest; **line; line++) {
		uint64_t svma = g_ascii_strtoull(*line, &rest, 16);
		uint64_t size = g_ascii_strtoull(rest, NULL, 16);
		struct pp_fde fde;

		ck_assert_msg(pp_made_file_fde(tables, svma + size - 1, &fde), "%s", *line);
		ck_assert_uint_eq(fde.start_avma, PP_MADE_FILE_BIAS + svma);
		ck_assert_uint_eq(fde.end_avma, fde.start_avma + size);

		struct pp_rule rule = pp_table_rule(&fde, fde.start_avma);

		ck_assert_int_eq(rule.kind, PP_RULE_SP);
		ck_assert_int_eq(rule.cfa_offset, pp_rule_at_entry(PP_RULE_SP).cfa_offset);
	}
	g_free((void *)file.data);
	g_free((void *)tables.data);
}
END_TEST

START_TEST(an_ordinary_file_has_nothing_to_add)
{
	pp_built_run(GCC MARKS);

	struct pp_bytes file = read_file("program");

	ck_assert_uint_eq(pp_made_file_tables(file).size, 0);
	g_free((void *)file.data);
}
END_TEST

/* Without its build id, the library differs from its rebuild in one byte of code. */
START_TEST(a_rebuilt_file_does_not_pass_for_the_loaded_one)
{
	g_setenv("ID", _i ? "none" : "sha1", TRUE);
	pp_built_run("for n in 1 2; do echo \"int f(void) { return $n; }\" |"
		     "gcc -shared -xc -Wl,--build-id=$ID -o $n.so -; done");

	struct pp_bytes loaded = read_file("1.so"), rebuilt = read_file("2.so");

	ck_assert(pp_made_file_is_loaded(loaded, loaded));
	ck_assert(!pp_made_file_is_loaded(rebuilt, loaded));
	g_free((void *)loaded.data);
	g_free((void *)rebuilt.data);
}
END_TEST

START_TEST(a_damaged_file_gives_no_entry_that_misses_its_address)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	pp_built_run(builds[_i].commands);

	struct pp_bytes file = read_file("program");
	unsigned found = 0;

	for (int round = 0; round < 500; round++) {
		g_autofree uint8_t *copy = g_memdup2(file.data, file.size);
		struct pp_fde fde;

		for (int i = 0; i < round; i++)
			copy[g_rand_int_range(random, 0, file.size)] = g_rand_int(random);

		struct pp_bytes tables = pp_made_file_tables((struct pp_bytes){ copy, file.size });

		pp_made_file_is_loaded((struct pp_bytes){ copy, file.size }, file);
		for (uint64_t svma = 0x1000; svma < 0x1400; svma += 23) {
			if (!pp_made_file_fde(tables, svma, &fde))
				continue;
			ck_assert_int_eq(pp_fde_covers(&fde, PP_MADE_FILE_BIAS + svma),
					 PP_FDE_FOUND);
			found++;
		}
		g_free((void *)tables.data);
	}
	ck_assert_uint_gt(found, 0);
	g_free((void *)file.data);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, pp_built_leave);
	for (int i = 0; i < (int)G_N_ELEMENTS(builds); i++)
		if (pp_built_has(builds[i].needs))
			tcase_add_loop_test(tests, a_function_has_its_bounds_and_its_rule, i,
					    i + 1);
	tcase_add_test(tests, an_ordinary_file_has_nothing_to_add);
	tcase_add_loop_test(tests, a_rebuilt_file_does_not_pass_for_the_loaded_one, 0, 2);
	tcase_add_loop_test(tests, a_damaged_file_gives_no_entry_that_misses_its_address, 0, 2);
}
