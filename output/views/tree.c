/*
 * Only a fork in the tree is indented: a line with no mark of its own continues the line above.
 * So a stack that is a hundred frames deep still fits a terminal.
 */
#include "output/views/tree.h"

#include <string.h>

#include "output/views/rows.h"

struct tree_row {
	uint32_t node, depth;
};

struct tree_listing {
	const struct pp_call_tree *tree;
	double least;
	GArray *rows;
	uint32_t *shown_children; /* by node */
	bool has_left_out;
};

static int compare_weights(uint32_t one, uint32_t other, void *context)
{
	const struct pp_cost *costs = ((struct tree_listing *)context)->tree->costs;

	return PP_COMPARE(costs[other].total.weight, costs[one].total.weight);
}

static bool list_node(uint32_t node, uint32_t depth, void *context)
{
	struct tree_listing *listing = context;
	struct pp_amount total = listing->tree->costs[node].total;

	if (total.samples == 0 || (double)total.weight < listing->least) {
		listing->has_left_out |= total.samples > 0;
		return false;
	}
	g_array_append_vals(listing->rows, &(struct tree_row){ node, depth }, 1);
	listing->shown_children[pp_stacks_parent(&listing->tree->stacks, node)]++;
	return true;
}

static void listing_clear(struct tree_listing *listing)
{
	g_array_unref(listing->rows);
	g_free(listing->shown_children);
}

static struct tree_listing list_tree(const struct pp_call_tree *tree, double min_percent)
{
	struct tree_listing listing = {
		.tree = tree,
		.least = (double)tree->costs[PP_EMPTY_STACK].total.weight * min_percent / 100,
		.rows = g_array_new(false, false, sizeof(struct tree_row)),
		.shown_children = g_new0(uint32_t, tree->stacks.count),
		.has_left_out = tree->has_left_out,
	};

	pp_stacks_walk(&tree->stacks,
		       &(struct pp_stack_visitor){ compare_weights, list_node, NULL, &listing });
	return listing;
}

/* What is drawn at one depth of the current path. */
struct tree_level {
	uint32_t children_left;
	size_t forks; /* on the path, up to and with this node */
	bool is_fork;
};

/* `open` has a character for each fork on the path: whether more branches follow it. */
static char *draw_branches(const GString *open, bool starts_branch, size_t most_forks)
{
	GString *drawing = g_string_new(NULL);
	size_t first = open->len > most_forks ? open->len - most_forks + 2 : 0;

	if (first > 0)
		g_string_append_printf(drawing, "+%-3zu", first);
	for (size_t i = first; i < open->len; i++) {
		if (starts_branch && i + 1 == open->len)
			g_string_append(drawing, open->str[i] ? "\u251c " : "\u2514 ");
		else
			g_string_append(drawing, open->str[i] ? "\u2502 " : "  ");
	}
	return g_string_free(drawing, false);
}

static void add_row(struct pp_table *table, const struct pp_view_request *request,
		    const struct pp_call_tree *tree, uint32_t node, const char *drawing,
		    size_t room)
{
	unsigned marks = tree->marks[node];
	g_autofree char *mark = g_strconcat(marks & PP_NODE_STITCHED ? " (async)" : "",
					    marks & PP_NODE_TAIL_CALLER ? " (tail call)" : "",
					    marks & PP_NODE_FOLDED ? " (folded)" : "",
					    tree->is_recursive[node] ? " (recursive)" : "", NULL);
	g_autofree char *clean = pp_text_clean(
		pp_profile_function(request->profile, pp_stacks_frame(&tree->stacks, node))->name);
	size_t used = pp_text_width(drawing) + strlen(mark);
	g_autofree char *name = pp_text_shorten(clean, MAX(room, used + 8) - used);

	pp_weight_cells(table, request, tree->costs[node].total.weight);
	pp_share_cell(table, request, tree->costs[node].self.weight);
	pp_table_cellf(table, "%s%s%s", drawing, name, mark);
}

static void add_rows(struct pp_table *table, const struct pp_view_request *request,
		     const struct tree_listing *listing, size_t room)
{
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct tree_level));
	g_autoptr(GString) open = g_string_new(NULL);
	uint32_t roots = listing->shown_children[PP_EMPTY_STACK];

	g_array_append_vals(path, &(struct tree_level){ roots, 0, roots > 1 }, 1);
	for (size_t i = 0; i < listing->rows->len; i++) {
		struct tree_row row = g_array_index(listing->rows, struct tree_row, i);
		struct tree_level *parent = &g_array_index(path, struct tree_level, row.depth);
		uint32_t children = listing->shown_children[row.node];

		g_string_truncate(open, parent->forks);
		if (parent->is_fork)
			g_string_append_c(open, --parent->children_left > 0);
		g_autofree char *drawing = draw_branches(open, parent->is_fork, MAX(room / 4, 3));

		add_row(table, request, listing->tree, row.node, drawing, room);
		g_array_set_size(path, row.depth + 1);
		g_array_append_vals(path, &(struct tree_level){ children, open->len, children > 1 },
				    1);
	}
}

void pp_tree_print(const struct pp_call_tree *tree, const struct pp_view_request *request,
		   const char *title, const struct pp_terminal *terminal)
{
	enum { NUMBERS_WIDTH = 25, MIN_ROOM = 12 };
	struct tree_listing listing = list_tree(tree, request->min_percent);
	g_autoptr(pp_table) table = pp_table_create();
	size_t width = terminal->width ? MAX(terminal->width, NUMBERS_WIDTH + MIN_ROOM) : SIZE_MAX;

	pp_weight_columns(table, request, "total");
	pp_table_column(table, "self", PP_COLUMN_NUMBER);
	pp_table_column(table, "function", PP_COLUMN_TEXT);
	add_rows(table, request, &listing, width - NUMBERS_WIDTH);
	if (listing.rows->len > 0) {
		pp_print_heading(terminal, title);
		pp_table_print(table, terminal);
	}
	if (listing.has_left_out)
		pp_print_wrapped(terminal, "",
				 "Branches under %g%% are left out; --min-percent 0 shows all.",
				 request->min_percent);
	listing_clear(&listing);
}

json_t *pp_tree_json(const struct pp_call_tree *tree, const struct pp_view_request *request)
{
	struct tree_listing listing = list_tree(tree, request->min_percent);
	json_t *rows = json_array();

	for (size_t i = 0; i < listing.rows->len; i++) {
		struct tree_row row = g_array_index(listing.rows, struct tree_row, i);
		json_t *object = pp_function_json(request->profile,
						  pp_stacks_frame(&tree->stacks, row.node));
		unsigned marks = tree->marks[row.node];

		pp_json_set_count(object, "depth", row.depth);
		pp_json_set_cost(object, request->profile->kind.unit, tree->costs[row.node]);
		json_object_set_new(object, "recursive",
				    json_boolean(tree->is_recursive[row.node]));
		json_object_set_new(object, "stitched", json_boolean(marks & PP_NODE_STITCHED));
		json_object_set_new(object, "tail_call", json_boolean(marks & PP_NODE_TAIL_CALLER));
		json_object_set_new(object, "folded", json_boolean(marks & PP_NODE_FOLDED));
		json_array_append_new(rows, object);
	}
	listing_clear(&listing);
	return rows;
}
