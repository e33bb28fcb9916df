/* Self and total weight by function; in wall mode also how the time was spent, and the waits. */
#include "analyze/model/cpu.h"
#include "analyze/stats/managed_share.h"
#include "analyze/stats/waits.h"
#include "output/views/asker_lines.h"
#include "output/views/rows.h"

static bool is_running(const struct pp_sample *sample)
{
	return sample->activity == PP_RUNNING;
}

static bool is_runnable(const struct pp_sample *sample)
{
	return sample->activity == PP_RUNNABLE;
}

static bool is_blocked(const struct pp_sample *sample)
{
	return sample->activity == PP_BLOCKED;
}

static bool is_unknown(const struct pp_sample *sample)
{
	return sample->activity == PP_ACTIVITY_UNKNOWN;
}

static bool is_external(const struct pp_sample *sample)
{
	return sample->state == PP_EXTERNAL;
}

static bool is_trapped(const struct pp_sample *sample)
{
	return sample->state == PP_TRAPPED;
}

static bool is_in_user(const struct pp_sample *sample)
{
	return pp_sample_cpu_mode(sample) == PP_IN_USER;
}

static bool is_in_kernel(const struct pp_sample *sample)
{
	return pp_sample_cpu_mode(sample) == PP_IN_KERNEL;
}

/* Set one member of each function's split to its total of the samples that `test` accepts. */
static void split_off(const struct pp_profile *profile, struct pp_split *splits,
		      pp_sample_test *test, size_t part_offset)
{
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, test);

	for (size_t i = 0; i < profile->functions->len; i++)
		G_STRUCT_MEMBER(struct pp_amount, &splits[i], part_offset) = costs[i].total;
}

/* How each function's total time divides: by state, and in wall mode by activity. */
static struct pp_split *split_totals(const struct pp_view_request *request,
				     const struct pp_cost *all)
{
	static pp_sample_test *const tests[] = { is_running, is_runnable, is_blocked, is_unknown };
	const struct pp_profile *profile = request->profile;
	struct pp_split *splits = g_new0(struct pp_split, profile->functions->len);

	for (size_t i = 0; i < profile->functions->len; i++)
		splits[i].all = splits[i].external = all[i].total;
	for (size_t i = 0; pp_profile_is_wall_time(profile) && i < G_N_ELEMENTS(tests); i++)
		split_off(profile, splits, tests[i], offsetof(struct pp_split, activity[i]));
	if (request->health->split.managed.samples > 0) {
		split_off(profile, splits, pp_sample_is_managed,
			  offsetof(struct pp_split, managed));
		split_off(profile, splits, is_trapped, offsetof(struct pp_split, trapped));
	}
	if (request->health->split.external.samples < request->health->split.all.samples)
		split_off(profile, splits, is_external, offsetof(struct pp_split, external));
	return splits;
}

static const char *name_or_blank(const struct pp_profile *profile, uint32_t function)
{
	return function == PP_NONE ? "" : pp_profile_function(profile, function)->name;
}

static void print_waits(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	g_autoptr(GArray) waits = pp_waits_find(request->profile);
	g_autoptr(pp_table) table = pp_table_create();

	pp_weight_columns(table, request, "share");
	pp_table_column(table, "system call", PP_COLUMN_WORD);
	pp_table_column(table, "in", PP_COLUMN_TEXT);
	pp_table_column(table, "called from", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "time,in");
	for (size_t i = 0; i < MIN(waits->len, request->limit); i++) {
		const struct pp_wait_site *wait = &g_array_index(waits, struct pp_wait_site, i);
		struct pp_short_text name = pp_syscall_name(wait->machine, wait->syscall);

		pp_weight_cells(table, request, wait->amount.weight);
		pp_table_cell(table, wait->syscall == PP_NONE ? "-" : name.text);
		pp_table_cell(table, name_or_blank(request->profile, wait->function));
		pp_table_cell(table, name_or_blank(request->profile, wait->caller));
	}
	pp_print_rows(request, terminal, "Where threads were blocked", table, waits->len);
}

/* Wall mode has no room for both shares and times, and its split adds up to the total time. */
static void add_cost_cells(struct pp_table *table, const struct pp_view_request *request,
			   struct pp_cost cost, const struct pp_split *split)
{
	if (pp_profile_is_wall_time(request->profile)) {
		pp_share_cell(table, request, cost.self.weight);
		pp_share_cell(table, request, cost.total.weight);
		pp_activity_cells(table, request, split);
	} else {
		pp_weight_cells(table, request, cost.self.weight);
		pp_weight_cells(table, request, cost.total.weight);
	}
	pp_state_cells(table, request, split);
}

static void print_table(const struct pp_view_request *request, const char *title,
			const struct pp_cost *costs, const struct pp_split *splits,
			const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_autoptr(GArray) ranks = pp_rank_costs(request, costs, profile->functions->len);
	g_autoptr(pp_table) table = pp_table_create();
	bool is_wall = pp_profile_is_wall_time(profile);

	if (is_wall) {
		pp_table_column(table, "self", PP_COLUMN_NUMBER);
		pp_table_column(table, "total", PP_COLUMN_NUMBER);
		pp_activity_columns(table, request);
	} else {
		pp_weight_columns(table, request, "self");
		pp_weight_columns(table, request, "total");
	}
	pp_state_columns(table, request);
	pp_table_column(table, "module", PP_COLUMN_OPTIONAL);
	pp_table_column(table, "function", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "unknown,time,managed,runnable,trapped,running,blocked");
	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t function = g_array_index(ranks, struct pp_rank, i).index;

		add_cost_cells(table, request, costs[function], &splits[function]);
		pp_table_cell(table, pp_function_module(profile, function));
		pp_table_cell(table, pp_profile_function(profile, function)->name);
	}
	pp_print_rows(request, terminal, title, table, ranks->len);
}

static void print_managed(const struct pp_view_request *request, const struct pp_cost *all,
			  const struct pp_split *splits, const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_amount *own = pp_totals_by_managed_caller(profile);
	g_autofree struct pp_cost *costs = g_new0(struct pp_cost, profile->functions->len);
	uint64_t unmanaged_ns = own[profile->functions->len].weight;

	for (size_t i = 0; i < profile->functions->len; i++)
		if (pp_profile_function(profile, i)->is_managed)
			costs[i] = (struct pp_cost){ own[i], all[i].total };
	print_table(request, "Managed functions; self includes the native code that they call",
		    costs, splits, terminal);
	pp_print_wrapped(
		terminal, "",
		"%s of the time is under none of them. --only-managed gives any view like this.",
		pp_format_percent(unmanaged_ns, request->health->split.all.weight).text);
}

static void print_functions(const struct pp_view_request *request,
			    const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	g_autofree struct pp_split *splits = split_totals(request, costs);
	bool is_split =
		pp_profile_is_wall_time(profile) || request->health->split.managed.samples > 0;

	pp_print_asker_lines(request, terminal);
	if (pp_profile_is_mostly_managed(profile))
		print_managed(request, costs, splits, terminal);
	print_table(request, is_split ? "Functions, with their total time split" : "Functions",
		    costs, splits, terminal);
	if (profile->kind.is_time)
		print_waits(request, terminal);
}

static void add_waits(const struct pp_view_request *request, json_t *report)
{
	g_autoptr(GArray) waits = pp_waits_find(request->profile);
	json_t *rows = pp_json_add_array(report, "waits");

	for (size_t i = 0; i < MIN(waits->len, request->limit); i++) {
		const struct pp_wait_site *wait = &g_array_index(waits, struct pp_wait_site, i);
		struct pp_short_text name = pp_syscall_name(wait->machine, wait->syscall);
		json_t *row = pp_function_json(request->profile, wait->function);

		json_object_set_new(row, "syscall",
				    wait->syscall == PP_NONE ? json_null()
							     : pp_json_text(name.text));
		json_object_set_new(
			row, "caller",
			wait->caller == PP_NONE
				? json_null()
				: pp_json_text(name_or_blank(request->profile, wait->caller)));
		pp_json_set_us(row, "weight_us", wait->amount.weight);
		pp_json_set_count(row, "samples", wait->amount.samples);
		json_array_append_new(rows, row);
	}
}

static void set_time_split(json_t *row, const struct pp_profile *profile,
			   const struct pp_split *split)
{
	pp_json_set_us(row, "user_us", split->cpu_mode[PP_IN_USER].weight);
	pp_json_set_us(row, "kernel_us", split->cpu_mode[PP_IN_KERNEL].weight);
	pp_json_set_us(row, "managed_us", split->managed.weight);
	pp_json_set_us(row, "external_us", split->external.weight);
	pp_json_set_us(row, "trapped_us", split->trapped.weight);
	for (unsigned i = 0; profile->mode == PP_MODE_WALL && i < PP_ACTIVITIES; i++)
		pp_json_set_weight(row, pp_activity_name(i), PP_UNIT_NANOSECONDS,
				   split->activity[i].weight);
}

static void add_functions(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;
	const struct pp_amount *cpu_modes = request->health->split.cpu_mode;
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	g_autofree struct pp_split *splits = split_totals(request, costs);
	g_autoptr(GArray) ranks = pp_rank_costs(request, costs, profile->functions->len);
	json_t *rows = pp_json_add_array(report, "functions");

	if (profile->kind.is_time && cpu_modes[PP_IN_USER].samples > 0)
		split_off(profile, splits, is_in_user,
			  offsetof(struct pp_split, cpu_mode[PP_IN_USER]));
	if (profile->kind.is_time && cpu_modes[PP_IN_KERNEL].samples > 0)
		split_off(profile, splits, is_in_kernel,
			  offsetof(struct pp_split, cpu_mode[PP_IN_KERNEL]));
	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t function = g_array_index(ranks, struct pp_rank, i).index;
		json_t *row = pp_function_json(profile, function);

		pp_json_set_cost(row, profile->kind.unit, costs[function]);
		if (profile->kind.is_time)
			set_time_split(row, profile, &splits[function]);
		json_array_append_new(rows, row);
	}
	if (profile->kind.is_time)
		add_waits(request, report);
	pp_add_asker_lines(request, report);
}

const struct pp_report_view pp_view_functions = { .print = print_functions,
						  .add_json = add_functions };
