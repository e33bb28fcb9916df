#include "output/views/rows.h"

static int compare_ranks(const void *one_entry, const void *other_entry)
{
	const struct pp_rank *one = one_entry, *other = other_entry;

	return PP_COMPARE(other->weight, one->weight)
		       ?: PP_COMPARE(other->tie_break, one->tie_break);
}

void pp_ranks_sort(GArray *ranks)
{
	g_array_sort(ranks, compare_ranks);
}

GArray *pp_rank_costs(const struct pp_view_request *request, const struct pp_cost *costs,
		      size_t count)
{
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));

	for (size_t i = 0; i < count; i++) {
		uint64_t self = costs[i].self.weight, total = costs[i].total.weight;
		struct pp_rank rank = { i, request->by_total ? total : self,
					request->by_total ? self : total };

		if (costs[i].total.samples > 0)
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

void pp_weight_columns(struct pp_table *table, const struct pp_view_request *request,
		       const char *title)
{
	pp_table_column(table, title, PP_COLUMN_NUMBER);
	pp_table_column(table, pp_unit_words(request->profile->kind.unit)->quantity,
			PP_COLUMN_NUMBER);
}

void pp_share_cell(struct pp_table *table, const struct pp_view_request *request, uint64_t weight)
{
	uint64_t all = request->health->split.all.weight;

	pp_table_cell(table, weight ? pp_format_percent(weight, all).text : "-");
}

static void value_cell(struct pp_table *table, const struct pp_view_request *request,
		       uint64_t weight)
{
	pp_table_cell(table,
		      weight ? pp_format_value(request->profile->kind.unit, weight).text : "-");
}

void pp_weight_cells(struct pp_table *table, const struct pp_view_request *request, uint64_t weight)
{
	pp_share_cell(table, request, weight);
	value_cell(table, request, weight);
}

void pp_line_cell(struct pp_table *table, const struct pp_frame *frame)
{
	const char *slash = strrchr(frame->file, '/');

	if (frame->line)
		pp_table_cellf(table, "%s:%u", slash ? slash + 1 : frame->file, frame->line);
	else
		pp_table_cell(table, "?");
}

static unsigned count_activities(const struct pp_view_request *request)
{
	const struct pp_split *split = &request->health->split;
	uint64_t unknown = split->activity[PP_ACTIVITY_UNKNOWN].samples;

	/* A .nettrace does not say which threads ran. */
	if (!pp_profile_is_wall_time(request->profile) || unknown == split->all.samples)
		return 0;
	return unknown ? PP_ACTIVITIES : PP_ACTIVITY_UNKNOWN;
}

void pp_activity_columns(struct pp_table *table, const struct pp_view_request *request)
{
	for (unsigned i = 0; i < count_activities(request); i++)
		pp_table_column(table, pp_activity_name(i), PP_COLUMN_NUMBER);
}

void pp_activity_cells(struct pp_table *table, const struct pp_view_request *request,
		       const struct pp_split *split)
{
	for (unsigned i = 0; i < count_activities(request); i++) {
		uint64_t weight = split->activity[i].weight;

		value_cell(table, request, weight);
	}
}

void pp_state_columns(struct pp_table *table, const struct pp_view_request *request)
{
	if (request->health->split.managed.samples > 0)
		pp_table_column(table, pp_state_name(PP_MANAGED), PP_COLUMN_NUMBER);
	if (request->health->split.trapped.samples > 0)
		pp_table_column(table, pp_state_name(PP_TRAPPED), PP_COLUMN_NUMBER);
}

static void add_part(struct pp_table *table, struct pp_amount part, struct pp_amount all)
{
	pp_table_cell(table, part.weight ? pp_format_percent(part.weight, all.weight).text : "-");
}

void pp_state_cells(struct pp_table *table, const struct pp_view_request *request,
		    const struct pp_split *split)
{
	if (request->health->split.managed.samples > 0)
		add_part(table, split->managed, split->all);
	if (request->health->split.trapped.samples > 0)
		add_part(table, split->trapped, split->all);
}

void pp_print_rows(const struct pp_view_request *request, const struct pp_terminal *terminal,
		   const char *title, const struct pp_table *table, size_t count)
{
	if (count == 0)
		return;
	pp_print_heading(terminal, title);
	pp_table_print(table, terminal);
	if (count > request->limit)
		pp_print_wrapped(terminal, "", "... and %s more; --limit 0 shows all.",
				 pp_format_count(count - request->limit).text);
}

void pp_print_module_advice(const struct pp_profile_module *module,
			    const struct pp_terminal *terminal)
{
	const char *advice = module->symbols.advice;

	pp_print_wrapped(terminal, "Note      ", "%s %s%s%s.", module->path,
			 module->symbols.problem, advice ? ": " : "", advice ?: "");
}

const char *pp_function_module(const struct pp_profile *profile, uint32_t function)
{
	uint32_t module = pp_profile_function(profile, function)->module;

	return module == PP_NONE ? "" : pp_profile_module(profile, module)->name;
}

json_t *pp_function_json(const struct pp_profile *profile, uint32_t function)
{
	json_t *object = json_object();

	pp_json_set_text(object, "function", pp_profile_function(profile, function)->name);
	pp_json_set_text(object, "module", pp_function_module(profile, function));
	return object;
}

json_t *pp_line_json(const struct pp_profile *profile, const struct pp_frame *frame)
{
	json_t *object = pp_function_json(profile, frame->function);

	json_object_set_new(object, "file", *frame->file ? pp_json_text(frame->file) : json_null());
	json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
	return object;
}

void pp_json_set_cost(json_t *object, enum pp_unit unit, struct pp_cost cost)
{
	pp_json_set_weight(object, "self", unit, cost.self.weight);
	pp_json_set_count(object, "self_samples", cost.self.samples);
	pp_json_set_weight(object, "total", unit, cost.total.weight);
	pp_json_set_count(object, "total_samples", cost.total.samples);
}

json_t *pp_json_add_array(json_t *object, const char *key)
{
	json_t *array = json_array();

	json_object_set_new(object, key, array);
	return array;
}
