/* Trees of functions with the weight at each node: from the roots down, or from one function up. */
#ifndef PP_ANALYZE_STATS_CALL_TREE_H
#define PP_ANALYZE_STATS_CALL_TREE_H

#include "analyze/stats/totals.h"

/* What a node's frame is in some of its samples. See struct pp_frame. */
enum pp_node_mark { PP_NODE_STITCHED = 1, PP_NODE_TAIL_CALLER = 2, PP_NODE_FOLDED = 4 };

/*
 * Calls of a function to itself are folded into one node. The arrays are indexed by stack.
 *
 * Every branch with `min_percent` of the tree's weight is there. Most lighter ones are not, so that
 * the tree is small; their weight still counts in the totals of the nodes above them.
 */
struct pp_call_tree {
	struct pp_stacks stacks; /* whose frames are functions */
	struct pp_cost *costs;
	bool *is_recursive;
	uint8_t *marks; /* enum pp_node_mark */
	bool has_left_out;
};

struct pp_call_tree *pp_call_tree_create(const struct pp_profile *profile, double min_percent);

/*
 * The callers of the functions for which `is_chosen` is true, with those at the roots. Where they
 * are on a stack more than once, the outermost counts. A node's self cost is theirs on that path.
 */
struct pp_call_tree *pp_call_tree_of_callers(const struct pp_profile *profile,
					     const bool *is_chosen, double min_percent);

void pp_call_tree_destroy(struct pp_call_tree *tree);
typedef struct pp_call_tree pp_call_tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_call_tree, pp_call_tree_destroy)

/*
 * By function: the part of the chosen functions' weight that is in direct calls to it. Free it with
 * g_free.
 */
struct pp_cost *pp_callee_costs(const struct pp_profile *profile, const bool *is_chosen);

#endif
