#include "analyze/call_tree.h"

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
	tree->is_stitched = g_new0(bool, tree->stacks.count);
}

static void add_cost(struct pp_cost *sum, struct pp_cost more)
{
	pp_amount_add(&sum->self, more.self);
	pp_amount_add(&sum->total, more.total);
}

struct pp_call_tree *pp_call_tree_create(const struct pp_profile *profile)
{
	struct pp_call_tree *tree = begin_tree();
	const struct pp_stack_node *old = profile->stacks.nodes;
	g_autofree uint32_t *nodes = g_new0(uint32_t, profile->stacks.count);

	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t parent = nodes[old[stack].parent];
		uint32_t function = pp_profile_leaf(profile, stack)->function;
		bool is_repeat =
			parent != PP_EMPTY_STACK && tree->stacks.nodes[parent].frame == function;

		nodes[stack] = is_repeat ? parent : pp_stacks_push(&tree->stacks, parent, function);
	}
	allocate_costs(tree);
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		tree->is_recursive[nodes[stack]] |= nodes[stack] == nodes[old[stack].parent];
		tree->is_stitched[nodes[stack]] |= pp_profile_leaf(profile, stack)->is_stitched;
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		struct pp_amount amount = { 1, sample->weight_ns };

		add_cost(&tree->costs[nodes[sample->stack]], (struct pp_cost){ amount, amount });
	}
	for (uint32_t node = tree->stacks.count - 1; node > 0; node--)
		pp_amount_add(&tree->costs[tree->stacks.nodes[node].parent].total,
			      tree->costs[node].total);
	return tree;
}

/* For each node, the outermost node on its path that has a chosen function; or PP_EMPTY_STACK. */
static uint32_t *find_outermost(const struct pp_stacks *stacks, const bool *is_chosen)
{
	uint32_t *outermost = g_new0(uint32_t, stacks->count);

	for (uint32_t node = 1; node < stacks->count; node++) {
		outermost[node] = outermost[stacks->nodes[node].parent];
		if (outermost[node] == PP_EMPTY_STACK && is_chosen[stacks->nodes[node].frame])
			outermost[node] = node;
	}
	return outermost;
}

struct pp_call_tree *pp_call_tree_invert(const struct pp_call_tree *tree, const bool *is_chosen)
{
	struct pp_call_tree *inverse = begin_tree();
	const struct pp_stack_node *nodes = tree->stacks.nodes;
	g_autofree uint32_t *outermost = find_outermost(&tree->stacks, is_chosen);
	g_autofree uint32_t *paths = g_new0(uint32_t, tree->stacks.count);

	for (uint32_t node = 1; node < tree->stacks.count; node++)
		if (outermost[node] == node && tree->costs[node].total.samples > 0)
			for (uint32_t at = node; at != PP_EMPTY_STACK; at = nodes[at].parent)
				paths[node] = pp_stacks_push(&inverse->stacks, paths[node],
							     nodes[at].frame);
	allocate_costs(inverse);
	for (uint32_t node = 1; node < tree->stacks.count; node++)
		for (uint32_t at = paths[node] ? node : 0, path = 0; at; at = nodes[at].parent) {
			path = pp_stacks_push(&inverse->stacks, path, nodes[at].frame);
			inverse->is_stitched[path] |= tree->is_stitched[at];
		}
	for (uint32_t node = 1; node < tree->stacks.count; node++) {
		struct pp_cost cost = { .total = tree->costs[node].self };

		if (is_chosen[nodes[node].frame])
			cost.self = tree->costs[node].self;
		if (outermost[node] != PP_EMPTY_STACK)
			add_cost(&inverse->costs[paths[outermost[node]]], cost);
	}
	for (uint32_t node = inverse->stacks.count - 1; node > 0; node--)
		add_cost(&inverse->costs[inverse->stacks.nodes[node].parent], inverse->costs[node]);
	return inverse;
}

/* A sample counts for what the innermost chosen frame calls, so these and self make the total. */
struct pp_cost *pp_call_tree_callees(const struct pp_call_tree *tree, const bool *is_chosen,
				     size_t function_count)
{
	struct pp_cost *costs = g_new0(struct pp_cost, function_count);
	g_autofree uint32_t *callees = g_new(uint32_t, tree->stacks.count);
	const struct pp_stack_node *nodes = tree->stacks.nodes;

	callees[PP_EMPTY_STACK] = PP_NONE;
	for (uint32_t node = 1; node < tree->stacks.count; node++) {
		struct pp_stack_node call = nodes[node];

		if (is_chosen[call.frame])
			callees[node] = PP_NONE;
		else if (call.parent != PP_EMPTY_STACK && is_chosen[nodes[call.parent].frame])
			callees[node] = call.frame;
		else
			callees[node] = callees[call.parent];
		if (callees[node] == PP_NONE)
			continue;
		pp_amount_add(&costs[callees[node]].total, tree->costs[node].self);
		if (callees[node] == call.frame)
			pp_amount_add(&costs[call.frame].self, tree->costs[node].self);
	}
	return costs;
}

void pp_call_tree_destroy(struct pp_call_tree *tree)
{
	pp_stacks_clear(&tree->stacks);
	g_free(tree->costs);
	g_free(tree->is_recursive);
	g_free(tree->is_stitched);
	g_free(tree);
}
