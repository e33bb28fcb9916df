/* The call tree, from each thread's entry point down. */
#include "output/views/tree.h"

static void print_tree(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	g_autoptr(pp_call_tree) tree = pp_call_tree_create(request->profile, request->min_percent);

	pp_tree_print(tree, request, "Call tree", terminal);
}

static void add_tree(const struct pp_view_request *request, json_t *report)
{
	g_autoptr(pp_call_tree) tree = pp_call_tree_create(request->profile, request->min_percent);

	json_object_set_new(report, "tree", pp_tree_json(tree, request));
}

const struct pp_report_view pp_view_tree = { .print = print_tree, .add_json = add_tree };
