/* Trees of functions with the time at each node: from the roots down, or from one function up. */
#ifndef PP_ANALYZE_CALL_TREE_H
#define PP_ANALYZE_CALL_TREE_H

#include "analyze/totals.h"

/* Calls of a function to itself are folded into one node. The arrays are indexed by stack. */
struct pp_call_tree {
	struct pp_stacks stacks; /* whose frames are functions */
	struct pp_cost *costs;
	bool *is_recursive;
	bool *is_stitched; /* in some samples it awaits its callee, and is not on the thread's stack
			    */
};

struct pp_call_tree *pp_call_tree_create(const struct pp_profile *profile);

/*
 * The callers of the functions for which `is_chosen` is true, with those at the roots. Where they
 * are on a stack more than once, the outermost counts. A node's self cost is theirs on that path.
 */
struct pp_call_tree *pp_call_tree_invert(const struct pp_call_tree *tree, const bool *is_chosen);

/* By function, how much of the chosen functions' time is in direct calls to it. Free with g_free.
 */
struct pp_cost *pp_call_tree_callees(const struct pp_call_tree *tree, const bool *is_chosen,
				     size_t function_count);

void pp_call_tree_destroy(struct pp_call_tree *tree);
typedef struct pp_call_tree pp_call_tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_call_tree, pp_call_tree_destroy)

#endif
