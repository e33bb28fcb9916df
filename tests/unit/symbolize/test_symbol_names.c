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
	{ "_ZN4grid5relaxEv._omp_fn.0", "grid::relax._omp_fn.0" },
	{ "_ZN4grid5relaxEv._omp_fn.1.cold", "grid::relax._omp_fn.1" },
	{ "_ZN4grid5relaxEv.omp_outlined.3", "grid::relax.omp_outlined.3" },
	{ "__ocean_MOD_step", "ocean::step" },
	{ "__ocean.deep_MOD_tide.constprop.0", "ocean.deep::tide" },
	{ "__ocean_MOD_step._omp_fn.0", "ocean::step._omp_fn.0" },
	{ "_QMoceanFstepPinner", "ocean::step::inner" },
	{ "_QMoceanEdepth", "_QMoceanEdepth" },
	{ "_D4shop4Cart5totalMxFiZv", "shop.Cart.total" },
	{ "_D4shop__T5weighTiZQjFNbNiNfiZv", "shop.weigh!(int).weigh" },
	{ "_D4shop4mainFZ5innerMFZv", "shop.main.inner" },
	{ "_Dmain", "D main" },
	{ "_D9 not a name", "_D9 not a name" },
	{ "camlStdlib__List__map_236", "Stdlib.List.map" },
	{ "camlStdlib__List.map_236", "Stdlib.List.map" },
	{ "camlShop__two__words_81", "Shop.two__words" },
	{ "camlShop__$2b$21_85", "Shop.+!" },
	{ "camlShop__fun_161", "Shop.fun_161" },
	{ "caml_call_gc", "caml_call_gc" },
	{ "uv__io_poll", "uv__io_poll" },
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

static const char *const ada_names[][2] = {
	{ "_ada_shop", "shop" },
	{ "shop__cart__weigh.4", "shop.cart.weigh" },
	{ "gnat__awk__add_files__2", "gnat.awk.add_files" },
	{ "system__val_flt__value_raw_realXnn", "system.val_flt.value_raw_real" },
	{ "shop__cart__Oadd__2.isra.0", "shop.cart.\"+\"" },
	{ "shop__clerkTKB.1", "shop.clerk" },
	{ "__gnat_malloc", "__gnat_malloc" },
	{ "_Z3maxIiET_S0_S0_", "max<int>" },
};

START_TEST(an_ada_name_has_dots)
{
	g_autofree char *name = pp_name_of_ada_symbol(ada_names[_i][0]);

	ck_assert_str_eq(name, ada_names[_i][1]);
}
END_TEST

/* The name of `Model<Field, ...>::step()`, where the field at `odd` is another. */
static char *name_with_fields(int count, int odd)
{
	g_autoptr(GString) symbol = g_string_new("_ZN5ModelI");

	for (int i = 0; i < count; i++)
		g_string_append_printf(symbol, "40%c%039d", i == odd ? 'G' : 'F', i);
	return pp_name_of_symbol(g_string_append(symbol, "E4stepEv")->str);
}

START_TEST(a_long_name_keeps_its_ends_and_differs_from_others)
{
	g_autofree char *whole = name_with_fields(100, -1);
	g_autofree char *one = name_with_fields(900, -1), *other = name_with_fields(900, 600);

	ck_assert(g_pattern_match_simple("Model<F0*99>::step", whole) && !strstr(whole, "..."));
	ck_assert(g_pattern_match_simple("Model<F0*...*899>::step", one));
	ck_assert_uint_le(strlen(one), 16 << 10);
	ck_assert_str_ne(one, other);
}
END_TEST

START_TEST(a_symbol_that_nests_or_doubles_without_end_is_named_in_bounds)
{
	g_autofree char *pointers = g_strnfill(200000, 'P');
	g_autofree char *deep = g_strconcat("_Z1fI", pointers, "iEvv", NULL);
	g_autofree char *deep_name = pp_name_of_symbol(deep);
	g_autoptr(GString) doubling = g_string_new("_Z1fI1pIiiE");

	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		g_string_append_printf(doubling, "S0_IS%c_S%c_E", *last, *last);

	g_autofree char *name = pp_name_of_symbol(g_string_append(doubling, "Evv")->str);

	ck_assert_str_eq(deep_name, deep);
	ck_assert(g_str_has_prefix(name, "f<p<int, int>, p<p<int, int>, p<int, int> >, "));
	ck_assert_uint_eq(strlen(name), 16 << 10);
}
END_TEST

START_TEST(go_names_lose_type_arguments_and_escapes)
{
	static const char *const pairs[][2] = {
		{ "main.(*List[go.shape.[]int]).Push.func1", "main.(*List[...]).Push.func1" },
		{ "a.Map[struct { A int \"k:\\\"]\\\"\" }].b.Key[int]", "a.Map[...].b.Key[...]" },
		{ "gopkg.in/yaml%2ev3.Unmarshal", "gopkg.in/yaml.v3.Unmarshal" },
		{ "type:.eq.[2]string", "type:.eq.[2]string" },
		{ "main.cut[short", "main.cut[short" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_autofree char *name = pp_name_of_go_symbol(pairs[i][0]);

		ck_assert_str_eq(name, pairs[i][1]);
	}
}
END_TEST

START_TEST(a_damaged_symbol_still_has_a_name)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);

	for (int round = 0; round < 2000; round++) {
		g_autoptr(GString) symbol = g_string_new("");

		for (int i = 0; i < 2; i++) {
			const char *part =
				names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))][0];

			g_string_append_len(symbol, part,
					    g_rand_int_range(random, 0, strlen(part) + 1));
		}
		g_autofree char *name = pp_name_of_ada_symbol(symbol->str);

		ck_assert(*name || !symbol->len);
	}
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
	tcase_add_test(tests, go_names_lose_type_arguments_and_escapes);
	tcase_add_loop_test(tests, a_frame_has_the_functions_name_alone, 0, G_N_ELEMENTS(names));
	tcase_add_loop_test(tests, an_ada_name_has_dots, 0, G_N_ELEMENTS(ada_names));
	tcase_add_test(tests, a_long_name_keeps_its_ends_and_differs_from_others);
	tcase_add_test(tests, a_symbol_that_nests_or_doubles_without_end_is_named_in_bounds);
	tcase_add_loop_test(tests, a_damaged_symbol_still_has_a_name, 0, 3);
	tcase_add_loop_test(tests, a_search_finds_every_range_that_holds_the_point, 0, 10);
}
