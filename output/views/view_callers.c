/* One function: the paths that lead to it, and what it calls. */
#include "analyze/stats/function_search.h"
#include "output/views/rows.h"
#include "output/views/tree.h"

/* The name of the chosen functions; NULL if there are none, or their names differ. */
static const char *common_name(const struct pp_profile *profile, const bool *is_chosen)
{
	const char *name = NULL;

	for (size_t i = 0; i < profile->functions->len; i++) {
		if (!is_chosen[i])
			continue;
		if (name && name != pp_profile_function(profile, i)->name)
			return NULL;
		name = pp_profile_function(profile, i)->name;
	}
	return name;
}

static GArray *rank_by_total(const struct pp_view_request *request, const struct pp_cost *costs)
{
	struct pp_view_request order = *request;

	order.by_total = true;
	return pp_rank_costs(&order, costs, request->profile->functions->len);
}

/* The names of the heaviest few of the chosen functions. */
static char *list_chosen(const struct pp_view_request *request, const bool *is_chosen)
{
	enum { MAX_OTHERS = 4 };
	g_autofree struct pp_cost *costs = pp_totals_by_function(request->profile, NULL);
	g_autoptr(GArray) ranks = rank_by_total(request, costs);
	GString *list = g_string_new(NULL);
	const char *first = NULL;
	size_t others = 0;

	for (size_t i = 0; i < ranks->len; i++) {
		uint32_t function = g_array_index(ranks, struct pp_rank, i).index;
		const char *name = pp_profile_function(request->profile, function)->name;

		if (is_chosen[function] && !first)
			g_string_printf(list, "'%s'", first = name);
		else if (is_chosen[function] && name != first && ++others <= MAX_OTHERS)
			g_string_append_printf(list, ", '%s'", name);
	}
	if (others > MAX_OTHERS)
		g_string_append_printf(list, " and %zu more", others - MAX_OTHERS);
	return g_string_free(list, false);
}

static bool check_callers(const struct pp_view_request *request, GError **error)
{
	g_autofree bool *is_chosen = pp_functions_named(request->profile, request->function, error);

	if (!is_chosen || common_name(request->profile, is_chosen))
		return is_chosen != NULL;
	g_autofree char *list = list_chosen(request, is_chosen);

	g_set_error(error, PP_READ_ERROR, 0, "'%s' could be %s; name one of them",
		    request->function, list);
	return false;
}

struct call_relatives {
	const char *name;
	struct pp_call_tree *callers;
	struct pp_cost *callees; /* by function */
	GArray *ranks;		 /* of the callees */
};

static void relatives_clear(struct call_relatives *relatives)
{
	pp_call_tree_destroy(relatives->callers);
	g_free(relatives->callees);
	g_array_unref(relatives->ranks);
}

typedef struct call_relatives call_relatives;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(call_relatives, relatives_clear)

static struct call_relatives find_relatives(const struct pp_view_request *request)
{
	const struct pp_profile *profile = request->profile;
	g_autofree bool *is_chosen = pp_functions_named(profile, request->function, NULL);
	struct pp_call_tree *callers =
		pp_call_tree_of_callers(profile, is_chosen, request->min_percent);
	struct pp_cost *callees = pp_callee_costs(profile, is_chosen);

	return (struct call_relatives){ common_name(profile, is_chosen), callers, callees,
					rank_by_total(request, callees) };
}

static void print_callers(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_auto(call_relatives) found = find_relatives(request);
	g_autoptr(pp_table) table = pp_table_create();

	pp_tree_print(found.callers, request, "Callers, each below the function that it calls",
		      terminal);
	pp_weight_columns(table, request, "total");
	pp_table_column(table, "self", PP_COLUMN_NUMBER);
	pp_table_column(table, "function", PP_COLUMN_TEXT);
	for (size_t i = 0; i < MIN(found.ranks->len, request->limit); i++) {
		uint32_t function = g_array_index(found.ranks, struct pp_rank, i).index;

		pp_weight_cells(table, request, found.callees[function].total.weight);
		pp_share_cell(table, request, found.callees[function].self.weight);
		pp_table_cell(table, pp_profile_function(profile, function)->name);
	}
	pp_print_rows(request, terminal, "What it calls", table, found.ranks->len);
}

static void add_callers(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;
	g_auto(call_relatives) found = find_relatives(request);

	pp_json_set_text(report, "function", found.name);
	json_object_set_new(report, "callers", pp_tree_json(found.callers, request));
	json_t *rows = pp_json_add_array(report, "callees");

	for (size_t i = 0; i < MIN(found.ranks->len, request->limit); i++) {
		uint32_t function = g_array_index(found.ranks, struct pp_rank, i).index;
		json_t *row = pp_function_json(profile, function);

		pp_json_set_cost(row, profile->kind.unit, found.callees[function]);
		json_array_append_new(rows, row);
	}
}

const struct pp_report_view pp_view_callers = { .check = check_callers,
						.print = print_callers,
						.add_json = add_callers };
