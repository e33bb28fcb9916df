#include "analyze/totals.h"

static struct pp_amount amount_of(const struct pp_sample *sample)
{
	return (struct pp_amount){ 1, sample->weight_ns };
}

void pp_split_add(struct pp_split *split, const struct pp_sample *sample)
{
	struct pp_amount amount = amount_of(sample);

	pp_amount_add(&split->all, amount);
	pp_amount_add(&split->activity[sample->activity], amount);
	pp_amount_add(sample->state == PP_EXTERNAL ? &split->external : &split->managed, amount);
	if (sample->state == PP_TRAPPED)
		pp_amount_add(&split->trapped, amount);
	if (sample->stop != PP_STOP_ROOT)
		pp_amount_add(&split->cut, amount);
}

struct pp_amount *pp_totals_by_stack(const struct pp_profile *profile, pp_sample_test *test)
{
	struct pp_amount *amounts = g_new0(struct pp_amount, profile->stacks.count);

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (!test || test(sample))
			pp_amount_add(&amounts[sample->stack], amount_of(sample));
	}
	return amounts;
}

struct pp_split *pp_totals_by_thread(const struct pp_profile *profile)
{
	struct pp_split *splits = g_new0(struct pp_split, profile->threads->len);

	for (size_t i = 0; i < profile->samples->len; i++)
		pp_split_add(&splits[pp_profile_sample(profile, i)->thread],
			     pp_profile_sample(profile, i));
	return splits;
}

struct pp_split *pp_totals_by_process(const struct pp_profile *profile)
{
	struct pp_split *splits = g_new0(struct pp_split, profile->processes->len);

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		pp_split_add(&splits[pp_profile_thread(profile, sample->thread)->process], sample);
	}
	return splits;
}

/*
 * One walk over the tree of stacks. A key's total is what is added to the running sum between
 * entering and leaving each of its outermost occurrences, so recursion counts once.
 */
struct costing {
	const struct pp_stack_node *nodes;
	const uint32_t *keys;
	const struct pp_amount *by_stack;
	struct pp_cost *costs;
	uint32_t *depths; /* how often each key is on the stack in hand */
	struct pp_amount sum;
};

static bool enter_stack(uint32_t stack, G_GNUC_UNUSED uint32_t depth, void *context)
{
	struct costing *costing = context;
	uint32_t key = costing->keys[costing->nodes[stack].frame];

	if (key != PP_NONE) {
		struct pp_cost *cost = &costing->costs[key];

		pp_amount_add(&cost->self, costing->by_stack[stack]);
		if (costing->depths[key]++ == 0) {
			cost->total.samples -= costing->sum.samples;
			cost->total.weight_ns -= costing->sum.weight_ns;
		}
	}
	pp_amount_add(&costing->sum, costing->by_stack[stack]);
	return true;
}

static void leave_stack(uint32_t stack, void *context)
{
	struct costing *costing = context;
	uint32_t key = costing->keys[costing->nodes[stack].frame];

	if (key != PP_NONE && --costing->depths[key] == 0)
		pp_amount_add(&costing->costs[key].total, costing->sum);
}

struct pp_cost *pp_totals_by_key(const struct pp_profile *profile, pp_sample_test *test,
				 const uint32_t *keys, size_t key_count)
{
	g_autofree struct pp_amount *by_stack = pp_totals_by_stack(profile, test);
	g_autofree uint32_t *depths = g_new0(uint32_t, key_count);
	struct costing costing = { .nodes = profile->stacks.nodes,
				   .keys = keys,
				   .by_stack = by_stack,
				   .costs = g_new0(struct pp_cost, key_count),
				   .depths = depths };

	pp_stacks_walk(&profile->stacks, &(struct pp_stack_visitor){ .enter = enter_stack,
								     .leave = leave_stack,
								     .context = &costing });
	return costing.costs;
}

uint32_t *pp_function_keys(const struct pp_profile *profile)
{
	uint32_t *keys = g_new(uint32_t, profile->frames->len);

	for (size_t i = 0; i < profile->frames->len; i++)
		keys[i] = pp_profile_frame(profile, i)->function;
	return keys;
}

struct pp_cost *pp_totals_by_function(const struct pp_profile *profile, pp_sample_test *test)
{
	g_autofree uint32_t *keys = pp_function_keys(profile);

	return pp_totals_by_key(profile, test, keys, profile->functions->len);
}

struct pp_cost *pp_totals_by_module(const struct pp_profile *profile, pp_sample_test *test)
{
	g_autofree uint32_t *keys = pp_function_keys(profile);

	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, keys[i]);

		keys[i] = function->module == PP_NONE && function->is_unnamed
				  ? profile->modules->len
				  : function->module;
	}
	return pp_totals_by_key(profile, test, keys, profile->modules->len + 1);
}

uint32_t *pp_stacks_by_key(const struct pp_profile *profile, const uint32_t *keys,
			   struct pp_stacks *merged)
{
	uint32_t *stacks = g_new0(uint32_t, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		struct pp_stack_node node = profile->stacks.nodes[stack];

		stacks[stack] =
			keys[node.frame] == PP_NONE
				? stacks[node.parent]
				: pp_stacks_push(merged, stacks[node.parent], keys[node.frame]);
	}
	return stacks;
}
