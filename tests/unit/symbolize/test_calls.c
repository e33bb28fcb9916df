/* Tail calls and folded functions, from the call sites that each compiler writes. */
#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"

#define CALLS " $F -foptimize-sibling-calls -ffunction-sections \"$S/calls.c\" "
#define ARM64 "aarch64-linux-gnu-gcc"
#define RUN_BY_QEMU "; echo qemu-aarch64 >runner"
#define FOLDING "-fuse-ld=lld -Wl,--icf=all "

static const struct {
	const char *needs, *commands;
} builds[] = {
	{ "ld.lld", "gcc" CALLS FOLDING "-gdwarf-5" },
	{ "ld.lld", "gcc" CALLS FOLDING "-gdwarf-4 -gsplit-dwarf -no-pie" },
	{ "ld.gold", "gcc" CALLS "-fuse-ld=gold -Wl,--icf=all" },
	{ "clang", "clang" CALLS FOLDING "-gdwarf-5" },
	{ "clang", "clang" CALLS FOLDING "-gdwarf-4 -Os" },
	{ "qemu-aarch64", ARM64 CALLS "-static -fuse-ld=gold -Wl,--icf=all" RUN_BY_QEMU },
	{ "qemu-aarch64",
	  "clang --target=aarch64-linux-gnu" CALLS FOLDING "-static -Os" RUN_BY_QEMU },
};

/* The name of a case, the function that it ends in, and the frames that follow main. */
static const char *const cases[][3] = {
	{ "direct", "work", "work" },
	{ "wrapped", "work", "wrapper;work" },
	{ "chained", "work", "chain;inlined;wrapper;work" },
	{ "forked", "work", "fork_in_road?;work" },
	{ "dispatched", "work", "dispatch;work" },
	{ "first", "twin_one", "twin_one" },
	{ "second", "twin_one", "twin_two" },
	{ "jumped", "twin_one", "to_twin;twin_two" },
	{ "pointed", "twin_one", "twin_one | twin_two" },
};

/* A question mark follows a tail caller whose jump is not known. */
static char *frames_after(struct pp_code_place caller, struct pp_code_place callee)
{
	GString *text = g_string_new(NULL);
	struct pp_call_path path;

	pp_call_path_find(caller, callee, &path);
	for (size_t i = 0; i < path.count; i++) {
		const struct pp_tail_caller *step = &path.tail_callers[i];

		g_string_append_printf(text, "%s%s;",
				       pp_built_frames(step->place.binary, step->place.svma),
				       step->is_at_jump ? "" : "?");
	}
	g_string_append(text, path.callee.name ?: pp_built_frames(callee.binary, callee.svma));
	return g_string_free(text, FALSE);
}

static uint64_t start_of(const char *function)
{
	g_autofree char *find = g_strdup_printf("nm program | grep ' %s$'", function);

	return g_ascii_strtoull(pp_built_run(find), NULL, 16);
}

static void check_case(struct pp_binary *binary, const char *output, const char *const *words)
{
	g_autofree char *frames = frames_after(
		(struct pp_code_place){ binary, pp_built_mark(output, words[0], NULL) },
		(struct pp_code_place){ binary, start_of(words[1]) + 1 });

	ck_assert_str_eq(frames, words[2]);
}

START_TEST(a_path_goes_as_far_as_there_is_no_doubt)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(builds[_i].commands);

	const char *output = pp_built_run("touch runner; $(cat runner) ./program");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		check_case(pp_built_binary(symbolizer), output, cases[i]);
}
END_TEST

START_TEST(without_dwarf_nothing_is_inferred)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	const char *output = pp_built_run("gcc" CALLS "-g0 -fuse-ld=gold -Wl,--icf=all; ./program");
	struct pp_binary *binary = pp_built_binary(symbolizer);

	check_case(binary, output, (const char *[]){ "chained", "work", "work" });
	check_case(binary, output, (const char *[]){ "second", "twin_one", "twin_one | twin_two" });
}
END_TEST

START_TEST(a_function_that_cannot_lead_to_the_callee_is_no_caller)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	const char *output = pp_built_run("gcc" CALLS "; ./program");

	check_case(pp_built_binary(symbolizer), output,
		   (const char *[]){ "wrapped", "elsewhere", "elsewhere" });
}
END_TEST

START_TEST(aliases_are_not_taken_for_folded_functions)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	g_auto(GStrv) lines = g_strsplit(
		pp_built_run("ln -s \"$(gcc -print-file-name=libc.so.6)\" program;"
			     "nm -D program | awk '$2 ~ /[TW]/ { print $1 }' | sort | uniq -d"),
		"\n", -1);
	struct pp_binary *binary = pp_built_binary(symbolizer);
	const struct pp_source_frame *frames;

	ck_assert_uint_gt(g_strv_length(lines), 100);
	for (char **line = lines; **line; line++) {
		pp_binary_lookup(binary, g_ascii_strtoull(*line, NULL, 16), &frames);
		ck_assert_msg(!frames->folded, "%s", frames->function);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, pp_built_leave);
	for (int i = 0; i < (int)G_N_ELEMENTS(builds); i++)
		if (pp_built_has(builds[i].needs))
			tcase_add_loop_test(tests, a_path_goes_as_far_as_there_is_no_doubt, i,
					    i + 1);
	tcase_add_test(tests, without_dwarf_nothing_is_inferred);
	tcase_add_test(tests, a_function_that_cannot_lead_to_the_callee_is_no_caller);
	tcase_add_test(tests, aliases_are_not_taken_for_folded_functions);
}
