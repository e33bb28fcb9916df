/* Self and total weight by line of source. */
#include "output/views/asker_lines.h"
#include "output/views/rows.h"

/* By frame: the first frame at each function, file and line has the cost of all that are there. */
static struct pp_cost *cost_lines(const struct pp_profile *profile)
{
	g_autofree uint32_t *keys = pp_line_keys(profile);

	return pp_totals_by_key(profile, NULL, keys, profile->frames->len);
}

/* For the files that have most of the time that is at no known line. */
static void explain_missing_lines(const struct pp_view_request *request,
				  const struct pp_terminal *terminal)
{
	enum { MAX_EXPLAINED = 3 };
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_cost *costs = pp_totals_by_module(profile, NULL);
	g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(struct pp_rank));

	for (size_t i = 0; i < profile->modules->len; i++) {
		const struct pp_profile_module *module = pp_profile_module(profile, i);
		struct pp_rank rank = { i, costs[i].self.weight, costs[i].total.weight };

		if (module->symbols.level == PP_SYMBOLS_FUNCTIONS && module->symbols.problem &&
		    costs[i].self.samples > 0)
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	if (ranks->len > 0)
		pp_print_heading(terminal, "How to get more lines");
	for (size_t i = 0; i < MIN(ranks->len, MAX_EXPLAINED); i++)
		pp_print_module_advice(
			pp_profile_module(profile, g_array_index(ranks, struct pp_rank, i).index),
			terminal);
	if (ranks->len > MAX_EXPLAINED)
		pp_print_wrapped(
			terminal, "Note      ", "%s lines; --modules has the list.",
			pp_plural(ranks->len - MAX_EXPLAINED, "more file lacks", "more files lack")
				.text);
}

static void print_lines(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_cost *costs = cost_lines(profile);
	g_autoptr(GArray) ranks = pp_rank_costs(request, costs, profile->frames->len);
	g_autoptr(pp_table) table = pp_table_create();

	pp_weight_columns(table, request, "self");
	pp_weight_columns(table, request, "total");
	pp_table_column(table, "line", PP_COLUMN_TEXT);
	pp_table_column(table, "function", PP_COLUMN_TEXT);
	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t index = g_array_index(ranks, struct pp_rank, i).index;
		const struct pp_frame *frame = pp_profile_frame(profile, index);

		pp_weight_cells(table, request, costs[index].self.weight);
		pp_weight_cells(table, request, costs[index].total.weight);
		pp_line_cell(table, frame);
		pp_table_cell(table, pp_profile_function(profile, frame->function)->name);
	}
	pp_print_asker_lines(request, terminal);
	pp_print_rows(request, terminal, "Lines", table, ranks->len);
	explain_missing_lines(request, terminal);
}

static void add_lines(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_cost *costs = cost_lines(profile);
	g_autoptr(GArray) ranks = pp_rank_costs(request, costs, profile->frames->len);
	json_t *rows = pp_json_add_array(report, "lines");

	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t index = g_array_index(ranks, struct pp_rank, i).index;
		json_t *row = pp_line_json(profile, pp_profile_frame(profile, index));

		pp_json_set_cost(row, profile->kind.unit, costs[index]);
		json_array_append_new(rows, row);
	}
	pp_add_asker_lines(request, report);
}

const struct pp_report_view pp_view_lines = { .needs_lines = true,
					      .print = print_lines,
					      .add_json = add_lines };
