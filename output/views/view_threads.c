/* Weight by thread. */
#include "output/views/head.h"
#include "output/views/rows.h"

/*
 * In wall mode all threads that live as long weigh the same, so the busiest comes first. A process
 * has a thread for each program that it ran; those of a shell on its way to exec are left out.
 */
static GArray *rank_threads(const struct pp_profile *profile, const struct pp_split *splits)
{
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));

	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct pp_profile_thread *thread = pp_profile_thread(profile, i);
		struct pp_rank rank = { i, splits[i].activity[PP_RUNNING].weight,
					splits[i].all.weight };

		if (thread->is_selected &&
		    (splits[i].all.samples > 0 || thread->image->ending != PP_ENDING_EXEC))
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

static void print_threads(const struct pp_view_request *request, const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_split *splits = pp_totals_by_thread(profile);
	g_autoptr(GArray) ranks = rank_threads(profile, splits);
	g_autoptr(pp_table) table = pp_table_create();
	bool is_wall = pp_profile_is_wall_time(profile);

	pp_weight_columns(table, request, "share");
	pp_activity_columns(table, request);
	pp_state_columns(table, request);
	if (!is_wall) {
		pp_table_column(table, "samples", PP_COLUMN_NUMBER);
		pp_table_column(table, "life", PP_COLUMN_NUMBER);
	}
	pp_table_column(table, "pid", PP_COLUMN_NUMBER);
	pp_table_column(table, "tid", PP_COLUMN_NUMBER);
	pp_table_column(table, "name", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "unknown,samples,life,pid,time,runnable,managed");
	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t index = g_array_index(ranks, struct pp_rank, i).index;
		const struct pp_profile_thread *thread = pp_profile_thread(profile, index);

		pp_weight_cells(table, request, splits[index].all.weight);
		pp_activity_cells(table, request, &splits[index]);
		pp_state_cells(table, request, &splits[index]);
		if (!is_wall) {
			pp_table_cell(table, pp_format_count(splits[index].all.samples).text);
			pp_table_cell(table,
				      pp_format_duration(thread->end_ns - thread->start_ns).text);
		}
		pp_table_cellf(table, "%u", pp_profile_process(profile, thread->process)->pid);
		pp_table_cellf(table, "%u", thread->tid);
		pp_table_cell(table, thread->name);
	}
	pp_print_rows(request, terminal, "Threads", table, ranks->len);
}

static void add_threads(const struct pp_view_request *request, json_t *report)
{
	const struct pp_profile *profile = request->profile;
	g_autofree struct pp_split *splits = pp_totals_by_thread(profile);
	g_autoptr(GArray) ranks = rank_threads(profile, splits);
	json_t *rows = pp_json_add_array(report, "threads");

	for (size_t i = 0; i < MIN(ranks->len, request->limit); i++) {
		uint32_t index = g_array_index(ranks, struct pp_rank, i).index;
		const struct pp_profile_thread *thread = pp_profile_thread(profile, index);
		json_t *row = json_object();

		pp_json_set_count(row, "pid", pp_profile_process(profile, thread->process)->pid);
		pp_json_set_count(row, "tid", thread->tid);
		pp_json_set_text(row, "name", thread->name);
		pp_json_set_us(row, "start_us",
			       thread->start_ns - MIN(thread->start_ns, profile->origin_ns));
		pp_json_set_us(row, "wall_us", thread->end_ns - thread->start_ns);
		pp_json_set_split(row, &profile->kind, &splits[index]);
		json_array_append_new(rows, row);
	}
}

const struct pp_report_view pp_view_threads = { .is_list = true,
						.print = print_threads,
						.add_json = add_threads };
