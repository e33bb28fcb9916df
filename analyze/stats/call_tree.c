/*
 * A profile can have ten stacks for each sample, and few of them are heavy enough to be shown. So
 * the weights are first added up in 65,536 buckets, by a hash of each path of functions. A bucket
 * weighs at least as much as any path in it, so a path whose bucket is light is light itself, and
 * gets no node.
 */
#include "analyze/stats/call_tree.h"

#include "format/hash.h"

typedef uint16_t path_hash;

struct path_buckets {
	double weights[UINT16_MAX + 1];
	double least;
};

static path_hash extend(path_hash path, uint32_t function)
{
	return pp_hash_pair(path, function) >> 48;
}

/* Dividing by 101 puts the threshold a little low, so that rounding cannot drop a heavy path. */
static struct path_buckets *create_buckets(uint64_t all, double min_percent)
{
	struct path_buckets *buckets = g_new0(struct path_buckets, 1);

	buckets->least = (double)all * min_percent / 101;
	return buckets;
}

static bool is_light(const struct path_buckets *buckets, path_hash path)
{
	return buckets->weights[path] < buckets->least;
}

static struct pp_call_tree *begin_tree(void)
{
	struct pp_call_tree *tree = g_new0(struct pp_call_tree, 1);

	pp_stacks_init(&tree->stacks);
	return tree;
}

static void allocate_costs(struct pp_call_tree *tree)
{
	pp_stacks_trim(&tree->stacks);
	tree->costs = g_new0(struct pp_cost, tree->stacks.count);
	tree->is_recursive = g_new0(bool, tree->stacks.count);
	tree->marks = g_new0(uint8_t, tree->stacks.count);
}

static unsigned marks_at(const struct pp_profile *profile, uint32_t stack)
{
	const struct pp_frame *frame = pp_profile_leaf(profile, stack);

	return (frame->is_stitched ? PP_NODE_STITCHED : 0) |
	       (frame->is_tail_caller ? PP_NODE_TAIL_CALLER : 0) |
	       (frame->is_folded ? PP_NODE_FOLDED : 0);
}

static void add_cost(struct pp_cost *sum, struct pp_cost more)
{
	pp_amount_add(&sum->self, more.self);
	pp_amount_add(&sum->total, more.total);
}

static void add_sample(struct pp_cost *cost, const struct pp_sample *sample, bool is_self)
{
	struct pp_amount amount = pp_amount_of(sample);

	pp_amount_add(&cost->total, amount);
	if (is_self)
		pp_amount_add(&cost->self, amount);
}

static uint32_t function_at(const struct pp_profile *profile, uint32_t stack)
{
	return stack == PP_EMPTY_STACK ? PP_NONE : pp_profile_leaf(profile, stack)->function;
}

static path_hash *hash_paths(const struct pp_profile *profile)
{
	path_hash *paths = g_new0(path_hash, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t parent = pp_stacks_parent(&profile->stacks, stack);
		uint32_t function = function_at(profile, stack);

		paths[stack] = function == function_at(profile, parent)
				       ? paths[parent]
				       : extend(paths[parent], function);
	}
	return paths;
}

/* Weights are rounded up to steps so large that a stack's total fits in 32 bits. */
static struct path_buckets *weigh_paths(const struct pp_profile *profile, const path_hash *paths,
					double min_percent)
{
	g_autofree uint32_t *totals = g_new0(uint32_t, profile->stacks.count);
	uint64_t all = 0;

	for (size_t i = 0; i < profile->samples->len; i++)
		all += pp_profile_sample(profile, i)->weight;

	struct path_buckets *buckets = create_buckets(all, min_percent);
	uint64_t step = (all >> 30) + 1;

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		totals[sample->stack] += sample->weight / step + 1;
	}
	for (uint32_t stack = profile->stacks.count - 1; stack > 0; stack--) {
		totals[pp_stacks_parent(&profile->stacks, stack)] += totals[stack];
		buckets->weights[paths[stack]] += (double)totals[stack] * (double)step;
	}
	return buckets;
}

/* Marks the node of a stack that has none of its own: it is that of the nearest caller with one. */
#define LEFT_OUT UINT32_C(0x80000000)

/* Add the nodes of the heavy paths, and return the node of each of the profile's stacks. */
static uint32_t *add_nodes(struct pp_call_tree *tree, const struct pp_profile *profile,
			   double min_percent)
{
	g_autofree path_hash *paths = hash_paths(profile);
	g_autofree struct path_buckets *buckets = weigh_paths(profile, paths, min_percent);
	uint32_t *nodes = g_new0(uint32_t, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t caller = pp_stacks_parent(&profile->stacks, stack), parent = nodes[caller];

		if ((parent & LEFT_OUT) || is_light(buckets, paths[stack]))
			nodes[stack] = parent | LEFT_OUT;
		else if (function_at(profile, stack) == function_at(profile, caller))
			nodes[stack] = parent;
		else
			nodes[stack] =
				pp_stacks_push(&tree->stacks, parent, function_at(profile, stack));
	}
	return nodes;
}

struct pp_call_tree *pp_call_tree_create(const struct pp_profile *profile, double min_percent)
{
	struct pp_call_tree *tree = begin_tree();
	g_autofree uint32_t *nodes = add_nodes(tree, profile, min_percent);

	allocate_costs(tree);
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t node = nodes[stack];

		if (node & LEFT_OUT)
			continue;
		tree->is_recursive[node] |=
			node == nodes[pp_stacks_parent(&profile->stacks, stack)];
		tree->marks[node] |= marks_at(profile, stack);
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		uint32_t node = nodes[sample->stack];

		add_sample(&tree->costs[node & ~LEFT_OUT], sample, !(node & LEFT_OUT));
		tree->has_left_out |= (node & LEFT_OUT) != 0;
	}
	for (uint32_t node = tree->stacks.count - 1; node > 0; node--)
		pp_amount_add(&tree->costs[pp_stacks_parent(&tree->stacks, node)].total,
			      tree->costs[node].total);
	return tree;
}

/* A stack whose leaf is its only chosen function, with the cost of all the samples under it. */
struct outermost_call {
	uint32_t stack;
	struct pp_cost cost;
};

/* The outermost calls that have samples. */
static GArray *find_calls(const struct pp_profile *profile, const bool *is_chosen)
{
	GArray *calls = g_array_new(false, false, sizeof(struct outermost_call));
	g_autofree uint32_t *numbers = g_new0(uint32_t, profile->stacks.count); /* from 1 */
	size_t count = 0;

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		numbers[stack] = numbers[pp_stacks_parent(&profile->stacks, stack)];
		if (!numbers[stack] && is_chosen[function_at(profile, stack)])
			numbers[stack] =
				g_array_append_vals(calls,
						    &(struct outermost_call){ .stack = stack }, 1)
					->len;
	}
	struct outermost_call *all = (void *)calls->data;

	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (numbers[sample->stack])
			add_sample(&all[numbers[sample->stack] - 1].cost, sample,
				   is_chosen[function_at(profile, sample->stack)]);
	}
	for (size_t i = 0; i < calls->len; i++)
		if (all[i].cost.total.samples > 0)
			all[count++] = all[i];
	return g_array_set_size(calls, count);
}

/* Move `*stack` to the nearest caller with another function. Returns the marks that it passed. */
static unsigned leave_function(const struct pp_profile *profile, uint32_t *stack)
{
	uint32_t function = function_at(profile, *stack);
	unsigned marks = 0;

	do {
		marks |= marks_at(profile, *stack);
		*stack = pp_stacks_parent(&profile->stacks, *stack);
	} while (function_at(profile, *stack) == function);
	return marks;
}

static struct path_buckets *weigh_callers(const struct pp_profile *profile, const GArray *calls,
					  double min_percent)
{
	uint64_t all = 0;

	for (size_t i = 0; i < calls->len; i++)
		all += g_array_index(calls, struct outermost_call, i).cost.total.weight;

	struct path_buckets *buckets = create_buckets(all, min_percent);

	for (size_t i = 0; i < calls->len; i++) {
		struct outermost_call call = g_array_index(calls, struct outermost_call, i);

		for (path_hash path = 0; call.stack; leave_function(profile, &call.stack)) {
			path = extend(path, function_at(profile, call.stack));
			buckets->weights[path] += (double)call.cost.total.weight;
		}
	}
	return buckets;
}

/*
 * Add the path from a stack's leaf towards its root, as far as it is heavy, and return its last
 * node. The marks of the nodes are added to `marks`.
 */
static uint32_t add_callers(struct pp_call_tree *tree, const struct pp_profile *profile,
			    const struct path_buckets *buckets, uint32_t stack, GArray *marks)
{
	uint32_t node = PP_EMPTY_STACK;

	for (path_hash path = 0; stack != PP_EMPTY_STACK;) {
		uint32_t function = function_at(profile, stack);

		path = extend(path, function);
		if (is_light(buckets, path)) {
			tree->has_left_out = true;
			break;
		}
		node = pp_stacks_push(&tree->stacks, node, function);
		if (node >= marks->len)
			g_array_set_size(marks, node + 1);
		g_array_index(marks, uint8_t, node) |= leave_function(profile, &stack);
	}
	return node;
}

struct pp_call_tree *pp_call_tree_of_callers(const struct pp_profile *profile,
					     const bool *is_chosen, double min_percent)
{
	struct pp_call_tree *tree = begin_tree();
	g_autoptr(GArray) calls = find_calls(profile, is_chosen);
	g_autofree struct path_buckets *buckets = weigh_callers(profile, calls, min_percent);
	g_autofree uint32_t *nodes = g_new(uint32_t, calls->len);
	g_autoptr(GArray) marks = g_array_new(false, true, sizeof(uint8_t));

	for (size_t i = 0; i < calls->len; i++)
		nodes[i] = add_callers(tree, profile, buckets,
				       g_array_index(calls, struct outermost_call, i).stack, marks);
	allocate_costs(tree);
	for (size_t i = 0; i < calls->len; i++)
		add_cost(&tree->costs[nodes[i]],
			 g_array_index(calls, struct outermost_call, i).cost);
	for (uint32_t node = tree->stacks.count - 1; node > 0; node--) {
		add_cost(&tree->costs[pp_stacks_parent(&tree->stacks, node)], tree->costs[node]);
		tree->marks[node] = g_array_index(marks, uint8_t, node);
	}
	return tree;
}

void pp_call_tree_destroy(struct pp_call_tree *tree)
{
	pp_stacks_clear(&tree->stacks);
	g_free(tree->costs);
	g_free(tree->is_recursive);
	g_free(tree->marks);
	g_free(tree);
}

/* A sample counts for what the innermost chosen frame calls, so these and self make the total. */
struct pp_cost *pp_callee_costs(const struct pp_profile *profile, const bool *is_chosen)
{
	const uint32_t is_leaf = PP_NONE - 1;
	struct pp_cost *costs = g_new0(struct pp_cost, profile->functions->len);
	g_autofree uint32_t *callees = g_new(uint32_t, profile->stacks.count);

	callees[PP_EMPTY_STACK] = PP_NONE;
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t function = function_at(profile, stack);
		uint32_t before = callees[pp_stacks_parent(&profile->stacks, stack)];

		if (is_chosen[function])
			callees[stack] = is_leaf;
		else
			callees[stack] = before == is_leaf ? function : before;
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		uint32_t callee = callees[sample->stack];

		if (callee < is_leaf)
			add_sample(&costs[callee], sample,
				   callee == function_at(profile, sample->stack));
	}
	return costs;
}
