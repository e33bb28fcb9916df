/* The fast structures of analyze/, against the plainest way to get the same answer. */
#include <stdlib.h>

#include "analyze/base/moment.h"
#include "analyze/model/address_map.h"
#include "analyze/stats/call_tree.h"
#include "tests/unit/support/testing.h"

enum { SEEDS = 10, FUNCTIONS = 5, THREADS = 3, SAMPLES = 400 };

/* Few functions and short stacks, so that they repeat and recur. Frame i is of function i. */
static struct pp_profile *make_profile(uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct pp_profile *profile = pp_profile_create(pp_recording_create());

	for (int i = 0; i < FUNCTIONS; i++)
		pp_profile_add_label(profile, (char[]){ (char)('a' + i), '\0' });
	g_array_set_size(profile->threads, THREADS);
	for (size_t i = 0; i < SAMPLES; i++) {
		struct pp_sample sample = { .weight = g_rand_int(random),
					    .thread = g_rand_int(random) % THREADS };

		for (int depth = g_rand_int_range(random, 1, 9); depth > 0; depth--)
			sample.stack = pp_stacks_push(&profile->stacks, sample.stack,
						      g_rand_int(random) % FUNCTIONS);
		g_array_append_val(profile->samples, sample);
	}
	return profile;
}

START_TEST(no_stack_is_interned_twice)
{
	g_autoptr(pp_profile) profile = make_profile(_i);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	uint32_t count = profile->stacks.count;

	pp_stacks_trim(&profile->stacks);
	for (uint32_t stack = 1; stack < count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);

		ck_assert_uint_lt(node.parent, stack);
		ck_assert(g_hash_table_add(seen,
					   GUINT_TO_POINTER(node.parent * FUNCTIONS + node.frame)));
		ck_assert_uint_eq(pp_stacks_push(&profile->stacks, node.parent, node.frame), stack);
	}
}
END_TEST

static struct pp_cost count_plainly(const struct pp_profile *profile, uint32_t function)
{
	struct pp_cost cost = { 0 };

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		uint32_t stack = sample->stack;

		while (stack != PP_EMPTY_STACK &&
		       pp_stacks_frame(&profile->stacks, stack) != function)
			stack = pp_stacks_parent(&profile->stacks, stack);
		if (stack == sample->stack)
			pp_amount_add(&cost.self, (struct pp_amount){ 1, sample->weight });
		if (stack != PP_EMPTY_STACK)
			pp_amount_add(&cost.total, (struct pp_amount){ 1, sample->weight });
	}
	return cost;
}

START_TEST(totals_callers_and_callees_count_each_sample_once)
{
	g_autoptr(pp_profile) profile = make_profile(_i);
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	g_autofree uint32_t *keys = pp_function_keys(profile);
	g_autofree struct pp_cost *among_many = pp_totals_by_key(profile, NULL, keys, 1000);

	for (uint32_t function = 0; function < FUNCTIONS; function++) {
		struct pp_cost want = count_plainly(profile, function);
		bool is_chosen[FUNCTIONS] = { false };

		is_chosen[function] = true;
		g_autoptr(pp_call_tree) callers = pp_call_tree_of_callers(profile, is_chosen, 0);
		g_autofree struct pp_cost *callees = pp_callee_costs(profile, is_chosen);
		uint64_t parts = want.self.weight;

		for (size_t i = 0; i < FUNCTIONS; i++)
			parts += callees[i].total.weight;
		ck_assert_mem_eq(&costs[function], &want, sizeof(want));
		ck_assert_mem_eq(&among_many[function], &want, sizeof(want));
		ck_assert_mem_eq(&callers->costs[1], &want, sizeof(want));
		ck_assert_uint_eq(parts, want.total.weight);
	}
}
END_TEST

/* Every node of `whole` that has `percent` of the time is in `part`, with the same costs. */
static void assert_has_heavy_nodes(struct pp_call_tree *part, const struct pp_call_tree *whole,
				   unsigned percent)
{
	g_autofree uint32_t *same = g_new0(uint32_t, whole->stacks.count);
	uint32_t count = part->stacks.count;

	ck_assert(part->has_left_out && !whole->has_left_out);
	ck_assert_uint_lt(count, whole->stacks.count);
	for (uint32_t at = 1; at < whole->stacks.count; at++) {
		struct pp_stack_node node = pp_stacks_node(&whole->stacks, at);

		if (whole->costs[at].total.weight * 100 < whole->costs->total.weight * percent)
			continue;
		same[at] = pp_stacks_push(&part->stacks, same[node.parent], node.frame);
		ck_assert_uint_lt(same[at], count);
		ck_assert_mem_eq(&part->costs[same[at]], &whole->costs[at], sizeof(struct pp_cost));
		ck_assert(part->is_recursive[same[at]] == whole->is_recursive[at]);
	}
}

START_TEST(leaving_out_light_branches_changes_no_heavy_one)
{
	g_autoptr(pp_profile) profile = make_profile(_i);
	const bool is_chosen[FUNCTIONS] = { true };
	g_autoptr(pp_call_tree) tree = pp_call_tree_create(profile, 0);
	g_autoptr(pp_call_tree) heavy_tree = pp_call_tree_create(profile, 2);
	g_autoptr(pp_call_tree) callers = pp_call_tree_of_callers(profile, is_chosen, 0);
	g_autoptr(pp_call_tree) heavy_callers = pp_call_tree_of_callers(profile, is_chosen, 2);

	assert_has_heavy_nodes(heavy_tree, tree, 2);
	assert_has_heavy_nodes(heavy_callers, callers, 2);
}
END_TEST

START_TEST(samples_sort_by_time_and_else_keep_their_order)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct pp_sample));
	uint64_t sum = 0;

	for (uint32_t i = 0; i < SAMPLES; i++) {
		struct pp_sample sample = { .time_ns = i / 4 + g_rand_int(random) % (1 << _i),
					    .stack = i };

		g_array_append_val(samples, sample);
	}
	pp_samples_sort(samples);
	for (size_t i = 1; i < SAMPLES; i++) {
		const struct pp_sample *pair = &g_array_index(samples, struct pp_sample, i - 1);

		ck_assert_uint_lt(pair[0].time_ns * SAMPLES + pair[0].stack,
				  pair[1].time_ns * SAMPLES + pair[1].stack);
		sum += pair[1].stack + (i == 1 ? pair[0].stack : 0);
	}
	ck_assert_uint_eq(sum, SAMPLES * (SAMPLES - 1) / 2);
}
END_TEST

static const struct pp_address_span *find_plainly(const GArray *spans, uint64_t avma,
						  uint64_t time_ns)
{
	const struct pp_address_span *last = NULL, *next = NULL;

	for (size_t i = 0; i < spans->len && !next; i++) {
		const struct pp_address_span *span =
			&g_array_index(spans, struct pp_address_span, i);

		if (avma >= span->start_avma && avma < span->end_avma)
			*(span->from_ns <= time_ns ? &last : &next) = span;
	}
	if (last && time_ns < last->until_ns)
		return last;
	return next && next->is_late ? next : NULL;
}

START_TEST(an_address_means_what_lay_there_at_the_time)
{
	enum { SIZE = 40 };
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct pp_address_span));

	for (uint64_t from_ns = 0; from_ns < SIZE; from_ns += g_rand_int(random) % 4) {
		uint64_t start = g_rand_int(random) % SIZE;
		struct pp_address_span span = { start, start + g_rand_int(random) % 12, from_ns,
						from_ns + g_rand_int(random) % SIZE,
						g_rand_boolean(random) };

		g_array_append_val(spans, span);
	}
	g_autoptr(pp_address_map) map = pp_address_map_create(spans);

	for (uint64_t avma = 0; avma < SIZE + 12; avma++) {
		const void *found = NULL;

		for (uint64_t time_ns = 0, until_ns = 0; time_ns < SIZE; time_ns++) {
			if (time_ns >= until_ns) {
				until_ns = PP_FOREVER;
				found = pp_address_map_find(map, avma, time_ns, &until_ns);
			}
			ck_assert_ptr_eq(found, find_plainly(spans, avma, time_ns));
		}
	}
}
END_TEST

/* The recording runs for 100 s from 23:59:00 on 14 November 2023, two hours east of UTC. */
static const struct {
	const char *text;
	int64_t offset_ms; /* or REFUSED */
} moments[] = {
#define REFUSED INT64_MIN
	{ "2.5s", 2500 },
	{ " 250 MS\r\n", 250 },
	{ "1.5", 1500 },
	{ "+1m", 60000 },
	{ "-10s", 90000 },
	{ "23:59:30.25", 30250 },
	{ "23:58", -60000 },
	{ "0:00:10", 70000 },
	{ "21:59:01z", 1000 },
	{ "2023-11-15 00:00", 60000 },
	{ "2023-11-14T22:59:05+01:00", 5000 },
	{ "", REFUSED },
	{ "-", REFUSED },
	{ "soon", REFUSED },
	{ "2,5s", REFUSED },
	{ "25:00", REFUSED },
	{ "\xff", REFUSED },
};

START_TEST(a_moment_is_an_offset_or_a_time_of_day)
{
	const int64_t start_ms = INT64_C(1699999140000), ms = 1000000;
	uint64_t time_ns = 0;

	setenv("TZ", "EAST-2", true);
	bool is_parsed = pp_moment_parse(moments[_i].text, start_ms * ms, (start_ms + 100000) * ms,
					 &time_ns);

	ck_assert_int_eq(is_parsed ? (int64_t)time_ns / ms - start_ms : REFUSED,
			 moments[_i].offset_ms);
}
END_TEST

void pp_test_add(TCase *tests)
{
	tcase_add_loop_test(tests, no_stack_is_interned_twice, 0, SEEDS);
	tcase_add_loop_test(tests, totals_callers_and_callees_count_each_sample_once, 0, SEEDS);
	tcase_add_loop_test(tests, leaving_out_light_branches_changes_no_heavy_one, 0, SEEDS);
	tcase_add_loop_test(tests, samples_sort_by_time_and_else_keep_their_order, 0, SEEDS);
	tcase_add_loop_test(tests, an_address_means_what_lay_there_at_the_time, 0, SEEDS);
	tcase_add_loop_test(tests, a_moment_is_an_offset_or_a_time_of_day, 0,
			    G_N_ELEMENTS(moments));
}
