#include "analyze/diff/comparison.h"

#include "analyze/heap/usage.h"

static size_t measure_count(const struct pp_comparison *comparison)
{
	return comparison->profiles->len + 1;
}

double *pp_comparison_measures(const struct pp_comparison *comparison, uint32_t stack)
{
	return (double *)comparison->measures->data + stack * measure_count(comparison);
}

/* The node for each of the run's stacks. A library that calls itself is one frame. */
static uint32_t *merge_stacks(struct pp_comparison *comparison, size_t run)
{
	const struct pp_profile *profile = comparison->profiles->pdata[run];
	g_autofree uint32_t *keys = pp_matching_keys(comparison->matching, run);
	const struct pp_match *matches = (const void *)comparison->matching->matches->data;
	uint32_t *nodes = g_new0(uint32_t, profile->stacks.count);
	struct pp_stacks *tree = &comparison->tree;

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t parent = nodes[pp_stacks_parent(&profile->stacks, stack)];
		uint32_t key = keys[pp_stacks_frame(&profile->stacks, stack)];
		bool is_left_out =
			key == PP_NONE || (matches[key].is_library && parent != PP_EMPTY_STACK &&
					   pp_stacks_frame(tree, parent) == key);

		nodes[stack] = is_left_out ? parent : pp_stacks_push(tree, parent, key);
	}
	g_array_set_size(comparison->measures, tree->count);
	return nodes;
}

/*
 * A block that both of two moments of one process hold was sampled once, so its error is no part of
 * their difference. This gives the identities of the other side's blocks, where that can be so.
 */
static GHashTable *blocks_of_other_side(const struct pp_comparison *comparison, size_t run)
{
	GHashTable *identities = g_hash_table_new(NULL, NULL);

	if (comparison->profiles->len != PP_SIDES || comparison->is_normalized)
		return identities;
	const GArray *estimates = pp_heap_usage_of(comparison->profiles->pdata[1 - run])->estimates;

	for (size_t i = 0; i < estimates->len; i++)
		g_hash_table_add(
			identities,
			GSIZE_TO_POINTER(
				g_array_index(estimates, struct pp_heap_estimate, i).identity));
	return identities;
}

static void add_variance(struct pp_comparison *comparison, uint32_t node, double variance)
{
	pp_comparison_measures(comparison, node)[comparison->profiles->len] += variance;
}

static void add_heap_variance(struct pp_comparison *comparison, size_t run, const uint32_t *nodes,
			      double factor)
{
	const struct pp_heap_usage *usage = pp_heap_usage_of(comparison->profiles->pdata[run]);
	g_autoptr(GHashTable) in_both = blocks_of_other_side(comparison, run);

	for (uint32_t i = 0; i < usage->sites.all->len; i++) {
		const struct pp_heap_site *site = pp_heap_site(&usage->sites, i);

		if (site->stack != PP_EMPTY_STACK)
			add_variance(comparison, nodes[site->stack], factor * site->variance);
	}
	for (size_t i = 0; i < usage->estimates->len; i++) {
		struct pp_heap_estimate block =
			g_array_index(usage->estimates, struct pp_heap_estimate, i);
		uint32_t stack = pp_heap_site(&usage->sites, block.site)->stack;

		if (stack != PP_EMPTY_STACK &&
		    !g_hash_table_contains(in_both, GSIZE_TO_POINTER(block.identity)))
			add_variance(comparison, nodes[stack], factor * block.variance);
	}
}

static void add_run(struct pp_comparison *comparison, size_t run, double scale)
{
	const struct pp_profile *profile = comparison->profiles->pdata[run];
	g_autofree uint32_t *nodes = merge_stacks(comparison, run);
	enum pp_side side = pp_comparison_side(comparison, run);
	uint32_t rate_hz = profile->kind.is_time ? profile->rate_hz : 0;
	double in_mean = scale / comparison->runs[side];

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		pp_comparison_measures(comparison, nodes[sample->stack])[run] +=
			scale * sample->weight;
		comparison->samples[side] += pp_sample_count(sample);
		if (!profile->measure->is_of_heap)
			add_variance(comparison, nodes[sample->stack],
				     in_mean * in_mean * pp_sample_variance(sample, rate_hz));
	}
	if (profile->measure->is_of_heap)
		add_heap_variance(comparison, run, nodes, in_mean * in_mean);
}

static double weight_of(const struct pp_profile *profile)
{
	double weight = 0;

	for (size_t i = 0; i < profile->samples->len; i++)
		weight += pp_profile_sample(profile, i)->weight;
	return weight;
}

static void add_runs(struct pp_comparison *comparison)
{
	const GPtrArray *profiles = comparison->profiles;
	double before = 0;

	for (size_t run = 0; run < comparison->runs[PP_BEFORE]; run++)
		before += weight_of(profiles->pdata[run]) / comparison->runs[PP_BEFORE];
	for (size_t run = 0; run < profiles->len; run++) {
		double weight = weight_of(profiles->pdata[run]);

		add_run(comparison, run,
			comparison->is_normalized && weight > 0 ? before / weight : 1);
	}
}

struct function_sums {
	const struct pp_comparison *comparison;
	size_t width;
	double *under;	      /* by stack: its measures and its callees' */
	double *self, *total; /* by key */
	uint32_t *depths;     /* by key: how often it is on the stack that is being visited */
};

static void add_measures(double *sums, const double *more, size_t width)
{
	for (size_t i = 0; i < width; i++)
		sums[i] += more[i];
}

static bool enter(uint32_t stack, G_GNUC_UNUSED uint32_t depth, void *context)
{
	struct function_sums *sums = context;
	size_t key = pp_stacks_frame(&sums->comparison->tree, stack), width = sums->width;

	add_measures(&sums->self[key * width], pp_comparison_measures(sums->comparison, stack),
		     width);
	if (sums->depths[key]++ == 0)
		add_measures(&sums->total[key * width], &sums->under[stack * width], width);
	return true;
}

static void leave(uint32_t stack, void *context)
{
	struct function_sums *sums = context;

	sums->depths[pp_stacks_frame(&sums->comparison->tree, stack)]--;
}

static int compare_functions(const void *left, const void *right)
{
	const struct pp_function_change *a = left, *b = right;
	int order = PP_COMPARE(ABS(b->self.delta), ABS(a->self.delta));

	if (order == 0)
		order = PP_COMPARE(ABS(b->total.delta), ABS(a->total.delta));
	return order ? order : strcmp(a->match.label, b->match.label);
}

static void sum_functions(struct pp_comparison *comparison)
{
	const struct pp_stacks *tree = &comparison->tree;
	const GArray *matches = comparison->matching->matches;
	size_t width = measure_count(comparison);
	g_autofree double *under =
		g_memdup2(comparison->measures->data, tree->count * width * sizeof(double));
	g_autofree double *self = g_new0(double, (matches->len * width));
	g_autofree double *total = g_new0(double, (matches->len * width));
	g_autofree uint32_t *depths = g_new0(uint32_t, matches->len);
	struct function_sums sums = { comparison, width, under, self, total, depths };

	for (uint32_t stack = tree->count - 1; stack > 0; stack--)
		add_measures(&under[pp_stacks_parent(tree, stack) * width], &under[stack * width],
			     width);
	comparison->all = pp_change_of(under, comparison->runs);
	pp_stacks_walk(tree, &(struct pp_stack_visitor){ NULL, enter, leave, &sums });
	for (size_t key = 0; key < matches->len; key++) {
		struct pp_function_change function = {
			.match = g_array_index(matches, struct pp_match, key),
			.self = pp_change_of(&self[key * width], comparison->runs),
			.total = pp_change_of(&total[key * width], comparison->runs),
		};

		if (function.total.mean[PP_BEFORE] + function.total.mean[PP_AFTER] > 0)
			g_array_append_val(comparison->functions, function);
	}
	g_array_sort(comparison->functions, compare_functions);
}

struct pp_comparison *pp_comparison_create(const GPtrArray *profiles, size_t runs_before,
					   bool normalize)
{
	struct pp_comparison *comparison = g_new(struct pp_comparison, 1);

	*comparison = (struct pp_comparison){
		.profiles = profiles,
		.kind = ((const struct pp_profile *)profiles->pdata[0])->kind,
		.runs = { runs_before, profiles->len - runs_before },
		.is_normalized = normalize,
		.functions = g_array_new(false, false, sizeof(struct pp_function_change)),
		.matching = pp_matching_create(profiles),
		.measures = g_array_new(false, true, (profiles->len + 1) * sizeof(double)),
	};
	pp_stacks_init(&comparison->tree);
	add_runs(comparison);
	sum_functions(comparison);
	return comparison;
}

void pp_comparison_destroy(struct pp_comparison *comparison)
{
	g_array_unref(comparison->functions);
	pp_matching_destroy(comparison->matching);
	pp_stacks_clear(&comparison->tree);
	g_array_unref(comparison->measures);
	g_free(comparison);
}

double pp_comparison_share(const struct pp_comparison *comparison, const struct pp_change *change,
			   enum pp_side side)
{
	double all = comparison->all.mean[side];

	return all > 0 ? 100 * change->mean[side] / all : 0;
}

bool pp_comparison_exceeds(const struct pp_comparison *comparison, const struct pp_change *change,
			   double percent)
{
	return !pp_change_is_noise(change) &&
	       change->delta > comparison->all.mean[PP_BEFORE] * percent / 100;
}
