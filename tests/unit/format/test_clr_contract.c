#include <glib.h>

#include "format/dotnet/clr_contract.h"
#include "tests/unit/support/testing.h"

/* Each key that is wanted also occurs where it is not: deeper, as a value, and as a prefix. */
static const char descriptor[] =
	"{\"baseline\":\"types\",\"note\":\"\\\"}\",\"types\": "
	"{\"Frame\":{\"Thread\":{\"State\":9}},"
	"\"ThreadStore\":{\"FirstThreadLink\":88},\n"
	"\"Thread\" : {\"StateNC\":7,\"OSId\":296,\"State\":0,\"PreemptiveGCDisabled\":4,"
	"\"LinkNext\":[ 112,\"pointer\"]}},"
	"\"globals\":{\"ThreadStore\":[[3],\"pointer\"]},\"contracts\":{\"Thread\":1}}";

static bool parses_with(const char *old, const char *new)
{
	g_autoptr(GString) text = g_string_new(descriptor);
	struct pp_clr_contract contract;

	ck_assert_uint_eq(g_string_replace(text, old, new, 1), 1);
	return pp_clr_contract_parse((struct pp_bytes){ text->str, text->len }, &contract);
}

START_TEST(each_offset_comes_from_its_own_place)
{
	const struct pp_clr_contract wanted = { 3, 88, 112, 296, 0, 4, 112 };
	struct pp_clr_contract got;

	ck_assert(pp_clr_contract_parse((struct pp_bytes){ descriptor, sizeof(descriptor) }, &got));
	ck_assert_mem_eq(&got, &wanted, sizeof(got));
}
END_TEST

START_TEST(an_unknown_layout_is_refused)
{
	ck_assert(parses_with("296", "4088"));
	ck_assert(!parses_with("296", "4294967592"));
	ck_assert(!parses_with("296", "-8"));
	ck_assert(!parses_with("\"State\":0,", ""));
	ck_assert(!parses_with("\"Thread\":1", "\"Thread\":2"));
	ck_assert(!parses_with("\"Thread\":1", "\"Thread\":\"c2\""));
	ck_assert(!parses_with("\"Thread\":1", "\"Thread\":\"n1\""));
}
END_TEST

START_TEST(from_dotnet_11_on_links_point_to_threads)
{
	g_autoptr(GString) text = g_string_new(descriptor);
	struct pp_clr_contract got;

	g_string_replace(text, "\"Thread\":1", "\"Thread\": \"c1\"", 1);
	ck_assert(pp_clr_contract_parse((struct pp_bytes){ text->str, text->len }, &got));
	ck_assert_uint_eq(got.next_link, 112);
	ck_assert_uint_eq(got.link_target, 0);
}
END_TEST

START_TEST(a_cut_text_is_refused)
{
	struct pp_clr_contract got;

	for (size_t size = 0; size <= sizeof(descriptor) - sizeof("}}"); size++) {
		g_autofree char *cut = g_memdup2(descriptor, size);

		ck_assert(!pp_clr_contract_parse((struct pp_bytes){ cut, size }, &got));
	}
}
END_TEST

START_TEST(damage_never_yields_a_wild_offset)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct pp_clr_contract got;

	for (int round = 0; round < 5000; round++) {
		g_autofree char *text = g_memdup2(descriptor, sizeof(descriptor));

		for (int i = 0; i < 3; i++)
			text[g_rand_int_range(random, 0, sizeof(descriptor))] =
				"99[]{}\"\\:,"[g_rand_int_range(random, 0, 11)];
		if (pp_clr_contract_parse((struct pp_bytes){ text, sizeof(descriptor) }, &got))
			ck_assert_uint_le(MAX(got.os_id, got.next_link), PP_CLR_LARGEST_OFFSET);
	}
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_test(tests, each_offset_comes_from_its_own_place);
	tcase_add_test(tests, an_unknown_layout_is_refused);
	tcase_add_test(tests, from_dotnet_11_on_links_point_to_threads);
	tcase_add_test(tests, a_cut_text_is_refused);
	tcase_add_test(tests, damage_never_yields_a_wild_offset);
}
