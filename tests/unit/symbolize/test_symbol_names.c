/* Demangling, and the search of nested address ranges. */
#include "symbolize/names.h"
#include "symbolize/ranges.h"
#include "tests/unit/support/testing.h"

static const char *const names[][2] = {
	{ "parse.cold", "parse" },
	{ "parse.constprop.0.isra.0.cold", "parse" },
	{ "parse.part.12", "parse" },
	{ "parse.lto_priv.0", "parse" },
	{ "parse.llvm.1234567890", "parse" },
	{ "main._omp_fn.0", "main._omp_fn.0" },
	{ "main.run.func1.2", "main.run.func1.2" },
	{ "fopen@@GLIBC_2.2.5", "fopen" },
	{ "__GI___libc_tunable", "__libc_tunable" },
	{ "_ZN3geo5Point4moveEii.isra.0", "geo::Point::move" },
	{ "_Z3maxIiET_S0_S0_", "max<int>" },
	{ "_Z4nameB5cxx11v", "name" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
	{ "_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.42",
	  "app::main::{{closure}}" },
	{ "_RNvNtCs1234_3app4shop5total", "app::shop::total" },
	{ "_Znot a name", "_Znot a name" },
	{ ".cold", ".cold" },
	{ "", "" },
};

START_TEST(a_frame_has_the_functions_name_alone)
{
	g_autofree char *name = pp_name_of_symbol(names[_i][0]);

	ck_assert_str_eq(name, names[_i][1]);
}
END_TEST

START_TEST(a_search_finds_every_range_that_holds_the_point)
{
	enum { SPACE = 200 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	struct pp_ranges ranges = { 0 };
	uint64_t holders[SPACE] = { 0 };

	for (uint32_t i = 0; i < 64; i++) {
		int start = g_rand_int_range(random, 0, SPACE);
		int end = g_rand_int_range(random, start, MIN(start + 3 + 8 * _i, SPACE));

		pp_ranges_add(&ranges, start, end, i);
		for (int point = start; point < end; point++)
			holders[point] |= UINT64_C(1) << i;
	}
	for (int point = 0; point < SPACE; point++) {
		uint64_t met = 0;

		for (const struct pp_svma_range *range = pp_ranges_find(&ranges, point); range;
		     range = pp_range_outer(range, point))
			met |= UINT64_C(1) << range->value;
		ck_assert_uint_eq(met, holders[point]);
	}
	pp_ranges_clear(&ranges);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, a_frame_has_the_functions_name_alone, 0, G_N_ELEMENTS(names));
	tcase_add_loop_test(tests, a_search_finds_every_range_that_holds_the_point, 0, 10);
}
