#include "analyze/stats/totals.h"

void pp_split_add(struct pp_split *split, const struct pp_sample *sample)
{
	struct pp_amount amount = pp_amount_of(sample);

	pp_amount_add(&split->all, amount);
	pp_amount_add(&split->activity[sample->activity], amount);
	if (sample->activity == PP_RUNNING)
		pp_amount_add(&split->cpu_mode[pp_sample_cpu_mode(sample)], amount);
	if (sample->state != PP_NO_STATE)
		pp_amount_add(pp_sample_is_managed(sample) ? &split->managed : &split->external,
			      amount);
	if (sample->state == PP_TRAPPED)
		pp_amount_add(&split->trapped, amount);
	if (sample->stop != PP_STOP_ROOT && !pp_sample_is_unplaced(sample))
		pp_amount_add(&split->cut, amount);
	if (sample->flags & PP_SAMPLE_STITCHED)
		pp_amount_add(&split->stitched, amount);
	if (sample->flags & PP_SAMPLE_UNSTITCHED)
		pp_amount_add(&split->unstitched, amount);
}

struct pp_amount *pp_totals_by_stack(const struct pp_profile *profile)
{
	struct pp_amount *amounts = g_new0(struct pp_amount, profile->stacks.count);

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		pp_amount_add(&amounts[sample->stack], pp_amount_of(sample));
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
 * Totals by key, with recursion counted once. The samples are visited in order with a running `sum`
 * of their weights. When a key comes onto the stack the sum is subtracted from its total, and when
 * its last frame leaves the sum is added: the difference is the weight of the samples between. Only
 * the frames that differ from the previous sample's are touched, so the work is in proportion to
 * the recording's size, and no memory is needed for each stack.
 */
struct cost_sweep {
	const struct pp_stacks *stacks;
	const uint32_t *keys;
	struct pp_cost *costs;
	uint32_t *depths; /* how often each key is on the current stack */
	uint32_t stack;
	struct pp_amount sum;
};

/* Without a branch, since recursion makes the condition hard to predict. */
static void add_if(struct pp_amount *sum, struct pp_amount more, bool holds)
{
	pp_amount_add(sum, (struct pp_amount){ more.samples * holds, more.weight * holds });
}

static void move_to(struct cost_sweep *sweep, uint32_t stack)
{
	const struct pp_stacks stacks = *sweep->stacks;
	const struct pp_amount sum = sweep->sum, minus_sum = { -sum.samples, -sum.weight };

	// Walk both stacks up to their common caller. A stack's number is above its parent's, so
	// the higher of the two cannot be a caller of the other.
	for (uint32_t old = sweep->stack, new = stack; old != new;) {
		while (new > old) {
			struct pp_stack_node node = pp_stacks_node(&stacks, new);
			uint32_t key = sweep->keys[node.frame];

			if (key != PP_NONE)
				add_if(&sweep->costs[key].total, minus_sum,
				       sweep->depths[key]++ == 0);
			new = node.parent;
		}
		while (old > new) {
			struct pp_stack_node node = pp_stacks_node(&stacks, old);
			uint32_t key = sweep->keys[node.frame];

			if (key != PP_NONE)
				add_if(&sweep->costs[key].total, sum, --sweep->depths[key] == 0);
			old = node.parent;
		}
	}
	sweep->stack = stack;
}

static void count_sample(struct cost_sweep *sweep, const struct pp_sample *sample)
{
	uint32_t leaf = sweep->keys[pp_stacks_frame(sweep->stacks, sample->stack)];

	move_to(sweep, sample->stack);
	pp_amount_add(&sweep->sum, pp_amount_of(sample));
	if (leaf != PP_NONE)
		pp_amount_add(&sweep->costs[leaf].self, pp_amount_of(sample));
}

static void count_thread(struct cost_sweep *sweep, const GPtrArray *thread, pp_sample_test *test)
{
	enum { STACK_AHEAD = 8, SAMPLE_AHEAD = 16 };
	const struct pp_sample *const *samples = (const void *)thread->pdata;

	for (size_t i = 0; i < thread->len; i++) {
		// One thread's samples and stacks lie far apart, among those of the others.
		if (i + SAMPLE_AHEAD < thread->len) {
			__builtin_prefetch(samples[i + SAMPLE_AHEAD]);
			pp_stacks_prefetch(sweep->stacks, samples[i + STACK_AHEAD]->stack);
		}
		if (!test || test(samples[i]))
			count_sample(sweep, samples[i]);
	}
}

enum { FEW_KEYS = 32 };

/* With few keys, the set of those on a stack fits in a word, and one loop finds every stack's. */
static struct pp_cost *cost_few_keys(const struct pp_profile *profile, pp_sample_test *test,
				     const uint32_t *keys, size_t key_count)
{
	struct pp_cost *costs = g_new0(struct pp_cost, key_count);
	g_autofree uint32_t *sets = g_new0(uint32_t, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);
		uint32_t key = keys[node.frame];

		sets[stack] = sets[node.parent] | (uint32_t)(key != PP_NONE) << key % FEW_KEYS;
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		uint32_t leaf = keys[pp_stacks_frame(&profile->stacks, sample->stack)];

		if (test && !test(sample))
			continue;
		if (leaf != PP_NONE)
			pp_amount_add(&costs[leaf].self, pp_amount_of(sample));
		for (uint32_t set = sets[sample->stack]; set; set &= set - 1)
			pp_amount_add(&costs[__builtin_ctz(set)].total, pp_amount_of(sample));
	}
	return costs;
}

struct pp_cost *pp_totals_by_key(const struct pp_profile *profile, pp_sample_test *test,
				 const uint32_t *keys, size_t key_count)
{
	if (key_count <= FEW_KEYS)
		return cost_few_keys(profile, test, keys, key_count);

	g_autoptr(GPtrArray) threads = pp_samples_by_thread(profile);
	g_autofree uint32_t *depths = g_new0(uint32_t, key_count);
	struct cost_sweep sweep = { .stacks = &profile->stacks,
				    .keys = keys,
				    .costs = g_new0(struct pp_cost, key_count),
				    .depths = depths };

	for (size_t i = 0; i < threads->len; i++)
		count_thread(&sweep, threads->pdata[i], test);
	move_to(&sweep, PP_EMPTY_STACK);
	return sweep.costs;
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

bool *pp_functions_with_samples(const struct pp_profile *profile)
{
	g_autofree bool *by_stack = g_new0(bool, profile->stacks.count);
	bool *by_function = g_new0(bool, profile->functions->len);

	for (size_t i = 0; i < profile->samples->len; i++)
		by_stack[pp_profile_sample(profile, i)->stack] = true;
	for (uint32_t stack = profile->stacks.count - 1; stack > 0; stack--) {
		if (by_stack[stack]) {
			by_stack[pp_stacks_parent(&profile->stacks, stack)] = true;
			by_function[pp_profile_leaf(profile, stack)->function] = true;
		}
	}
	return by_function;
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
		struct pp_stack_node node = pp_stacks_node(&profile->stacks, stack);

		stacks[stack] =
			keys[node.frame] == PP_NONE
				? stacks[node.parent]
				: pp_stacks_push(merged, stacks[node.parent], keys[node.frame]);
	}
	return stacks;
}

static int compare_places(const void *one_entry, const void *other_entry)
{
	const struct pp_frame *one = one_entry, *other = other_entry;
	int order = PP_COMPARE(one->function, other->function);

	order = order ?: PP_COMPARE(one->line, other->line);
	return order ?: PP_COMPARE((uintptr_t)one->file, (uintptr_t)other->file);
}

uint32_t *pp_line_keys(const struct pp_profile *profile)
{
	g_autoptr(GTree) firsts = g_tree_new(compare_places);
	uint32_t *keys = g_new(uint32_t, profile->frames->len);

	for (size_t i = 0; i < profile->frames->len; i++) {
		struct pp_frame *frame = pp_profile_frame(profile, i),
				*first = g_tree_lookup(firsts, frame);

		if (!first)
			g_tree_insert(firsts, frame, frame);
		keys[i] = (first ?: frame) - pp_profile_frame(profile, 0);
	}
	return keys;
}
