/* Names in files for arm64, whichever CPU reads them. */
#include "tests/unit/support/built.h"
#include "tests/unit/support/testing.h"

#define GCC "aarch64-linux-gnu-gcc"
#define CLANG "clang --target=aarch64-linux-gnu"
#define MARKS " $F \"$S/marks.c\" "
#define PROTECTED "-mbranch-protection=standard -no-pie -Wl,-z,force-bti,-z,pac-plt 2>/dev/null"

static const struct {
	const char *needs, *commands;
	unsigned stub_bytes;
} linkers[] = {
	{ GCC, GCC MARKS, 16 },
	{ GCC, GCC MARKS PROTECTED, 24 },
	{ GCC, GCC MARKS "-fuse-ld=gold", 16 },
	{ "ld.lld", CLANG MARKS "-fuse-ld=lld", 16 },
	{ "ld.lld", CLANG MARKS "-fuse-ld=lld " PROTECTED, 24 },
	{ "mold", CLANG MARKS "-fuse-ld=mold", 16 },
};

START_TEST(every_byte_of_a_stub_is_named_after_its_target)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);

	pp_built_run(linkers[_i].commands);

	/* objdump misnames the stubs of some linkers, so the call is found by its line. */
	const char *call = pp_built_run(
		"line=$(grep -n 'fflush(' \"$S/marks.c\" | head -n 1 | cut -d: -f1);"
		"aarch64-linux-gnu-objdump -dl program |"
		"sed -nE \"/marks.c:$line( |\\$)/,\\$ s/.*\\tbl\\t([0-9a-f]+) .*/stub \\1/p\";"
		"aarch64-linux-gnu-strip program");
	struct pp_binary *binary = pp_built_binary(symbolizer);
	uint64_t stub = pp_built_mark(call, "stub", NULL);

	for (unsigned offset = 0; offset < linkers[_i].stub_bytes; offset++)
		ck_assert_str_eq(pp_built_frames(binary, stub + offset), "fflush@plt");
	ck_assert_str_ne(pp_built_frames(binary, stub - 1), "fflush@plt");
	ck_assert_str_ne(pp_built_frames(binary, stub + linkers[_i].stub_bytes), "fflush@plt");
}
END_TEST

/* Assembly whose label has no size, with data in its code. clang writes $x.0, and gcc $x. */
START_TEST(mapping_symbols_name_nothing)
{
	g_autoptr(pp_symbolizer) symbolizer = pp_symbolizer_create(NULL);
	g_autofree char *build =
		g_strconcat("printf '_label: nop\\n.word 1\\nret\\n' >a.s;", _i ? CLANG : GCC,
			    " -nostdlib -shared -Wl,--build-id -o program a.s; nm program | awk '{ "
			    "print $3, $1 }'",
			    NULL);
	uint64_t label = pp_built_mark(pp_built_run(build), "_label", NULL);
	struct pp_binary *binary = pp_built_binary(symbolizer);

	for (unsigned offset = 0; offset < 12; offset += 4)
		ck_assert_str_eq(pp_built_frames(binary, label + offset), "_label");
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_checked_fixture(tests, pp_built_enter, pp_built_leave);
	if (!pp_built_has(GCC))
		return;
	for (int i = 0; i < (int)G_N_ELEMENTS(linkers); i++)
		if (pp_built_has(linkers[i].needs))
			tcase_add_loop_test(tests, every_byte_of_a_stub_is_named_after_its_target,
					    i, i + 1);
	tcase_add_loop_test(tests, mapping_symbols_name_nothing, 0, 1 + pp_built_has("clang"));
}
