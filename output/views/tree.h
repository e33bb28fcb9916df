/* A call tree as lines of text or as JSON, heaviest branch first. */
#ifndef PP_OUTPUT_VIEWS_TREE_H
#define PP_OUTPUT_VIEWS_TREE_H

#include "analyze/stats/call_tree.h"
#include "output/views/view.h"

/* Both leave out branches that have less than the request's `min_percent` of the tree's weight. */
void pp_tree_print(const struct pp_call_tree *tree, const struct pp_view_request *request,
		   const char *title, const struct pp_terminal *terminal);

/* A new, flat array in depth-first order: stacks are deeper than JSON parsers will nest. */
json_t *pp_tree_json(const struct pp_call_tree *tree, const struct pp_view_request *request);

#endif
