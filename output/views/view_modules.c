/* Self and total weight by program and library, and what each has of symbols. */
#include "output/views/rows.h"

static const char *const levels[] = {
	[PP_SYMBOLS_NO_FILE] = "missing",   [PP_SYMBOLS_MISMATCH] = "changed",
	[PP_SYMBOLS_EXPORTED] = "stripped", [PP_SYMBOLS_FUNCTIONS] = "names",
	[PP_SYMBOLS_DEBUG_INFO] = "full",
};

static const struct pp_profile_module *module_at(const struct pp_profile *profile,
						 const GArray *ranks, size_t position)
{
	static const struct pp_profile_module unknown = { .path = "[unknown]",
							  .name = "[unknown]",
							  .build_id = "" };
	uint32_t index = g_array_index(ranks, struct pp_rank, position).index;

	return index < profile->modules->len ? pp_profile_module(profile, index) : &unknown;
}

static void print_modules(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_cost *costs = pp_totals_by_module(profile, NULL);
	g_autoptr(GArray) ranks = pp_rank_costs(request, costs, profile->modules->len + 1);
	g_autoptr(pp_table) table = pp_table_create();
	size_t shown = MIN(ranks->len, request->limit), advised = 0;

	pp_weight_columns(table, request, "self");
	pp_weight_columns(table, request, "total");
	pp_table_column(table, "symbols", PP_COLUMN_WORD);
	pp_table_column(table, "module", PP_COLUMN_TEXT);
	for (size_t i = 0; i < shown; i++) {
		struct pp_cost cost = costs[g_array_index(ranks, struct pp_rank, i).index];

		pp_weight_cells(table, request, cost.self.weight);
		pp_weight_cells(table, request, cost.total.weight);
		pp_table_cell(table, levels[module_at(profile, ranks, i)->symbols.level]);
		pp_table_cell(table, module_at(profile, ranks, i)->path);
	}
	pp_print_rows(request, terminal, "Modules", table, ranks->len);
	for (size_t i = 0; i < shown; i++) {
		if (!module_at(profile, ranks, i)->symbols.problem)
			continue;
		if (advised++ == 0)
			pp_print_heading(terminal, "How to get more symbols");
		pp_print_module_advice(module_at(profile, ranks, i), terminal);
	}
}

static void add_modules(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_cost *costs = pp_totals_by_module(profile, NULL);
	g_autoptr(GArray) ranks = pp_rank_costs(request, costs, profile->modules->len + 1);
	json_t *rows = pp_json_add_array(report, "modules");

	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		const struct pp_profile_module *module = module_at(profile, ranks, i);
		json_t *row = json_object();

		pp_json_set_text(row, "module", module->name);
		pp_json_set_text(row, "path", module->path);
		pp_json_set_text(row, "build_id", module->build_id);
		pp_json_set_text(row, "symbols", levels[module->symbols.level]);
		pp_json_set_text(row, "problem", module->symbols.problem ?: "");
		pp_json_set_text(row, "advice", module->symbols.advice ?: "");
		pp_json_set_cost(row, profile->kind.unit,
				 costs[g_array_index(ranks, struct pp_rank, i).index]);
		json_array_append_new(rows, row);
	}
}

const struct pp_report_view pp_view_modules = { .is_list = true,
						.print = print_modules,
						.add_json = add_modules };
