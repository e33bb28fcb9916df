#include "output/views/top_view.h"

static uint64_t span_of(const struct pp_recording *recording)
{
	uint64_t first_ns = PP_FOREVER, last_ns = 0;

	for (size_t i = 0; i < recording->images->len; i++) {
		const struct pp_image *image = recording->images->pdata[i];

		first_ns = MIN(first_ns, pp_image_time_of_day(image, image->first_ns));
		last_ns = MAX(last_ns, pp_image_time_of_day(image, image->last_ns));
	}
	return last_ns - MIN(first_ns, last_ns);
}

/* A thread that has ended is shown for as long as it has samples. */
static GArray *rank_threads(const struct pp_profile *profile, const struct pp_split *splits)
{
	GArray *ranks = g_array_new(false, false, sizeof(struct pp_rank));

	for (size_t i = 0, first = 0; i < profile->threads->len; i++) {
		const struct pp_image *image = pp_profile_thread(profile, i)->image;
		struct pp_rank rank = { i, splits[i].activity[PP_RUNNING].weight,
					UINT32_MAX - pp_profile_thread(profile, i)->tid };

		if (image != pp_profile_thread(profile, first)->image)
			first = i;
		if (splits[i].all.samples > 0 ||
		    (image->ending == PP_ENDING_NONE &&
		     g_array_index(image->threads, struct pp_raw_thread, i - first).end_ns ==
			     PP_FOREVER))
			g_array_append_val(ranks, rank);
	}
	pp_ranks_sort(ranks);
	return ranks;
}

struct pp_top_picture *pp_top_picture_create(struct pp_profile *profile)
{
	struct pp_top_picture *picture = g_new(struct pp_top_picture, 1);
	const GPtrArray *warnings = profile->recording->warnings;

	for (size_t i = 0; i < profile->processes->len; i++)
		pp_profile_process(profile, i)->is_running = true;
	picture->profile = profile;
	picture->health = pp_health_create(profile);
	picture->notes = pp_health_notes_create(profile, picture->health);
	for (size_t i = 0; i < warnings->len; i++, picture->notes->serious++)
		g_ptr_array_insert(picture->notes->sentences, (int)i,
				   g_strconcat(warnings->pdata[i], ".", NULL));
	picture->span_ns = span_of(profile->recording);
	picture->splits = pp_totals_by_thread(profile);
	picture->threads = rank_threads(profile, picture->splits);
	return picture;
}

void pp_top_picture_destroy(struct pp_top_picture *picture)
{
	g_array_unref(picture->threads);
	g_free(picture->splits);
	pp_health_notes_destroy(picture->notes);
	pp_health_destroy(picture->health);
	pp_profile_destroy(picture->profile);
	g_free(picture);
}

static struct pp_thread_key key_of(const struct pp_profile *profile, uint32_t index)
{
	const struct pp_profile_thread *thread = pp_profile_thread(profile, index);

	return (struct pp_thread_key){ pp_profile_process(profile, thread->process)->pid,
				       thread->tid };
}

struct pp_thread_key pp_top_thread_at(const struct pp_top_picture *picture, size_t row)
{
	return key_of(picture->profile, g_array_index(picture->threads, struct pp_rank, row).index);
}

/* Of one CPU, so it may pass 100. */
static struct pp_short_text share_of_span(const struct pp_top_picture *picture, uint64_t time_ns)
{
	struct pp_short_text share = { "-" };

	if (time_ns > 0 && picture->span_ns > 0)
		g_snprintf(share.text, sizeof(share.text), "%.1f%%",
			   100.0 * (double)time_ns / (double)picture->span_ns);
	return share;
}

char *pp_top_summary(const struct pp_top_picture *picture)
{
	const struct pp_split *split = &picture->health->split;
	uint64_t running_ns = split->activity[PP_RUNNING].weight;

	return g_strdup_printf(
		"Last %s, %s mode, %u Hz: CPU %s, %s, %s cut, %s lost",
		pp_format_duration(picture->span_ns).text, pp_mode_name(picture->profile->mode),
		picture->profile->rate_hz,
		running_ns ? share_of_span(picture, running_ns).text : "0%",
		pp_plural(split->all.samples, "sample", "samples").text,
		pp_format_count(split->cut.samples).text,
		pp_format_count(picture->health->counters[PP_COUNT_LOST_SAMPLES]).text);
}

/* Returns the costs by function, and the weight of all the samples that they are of. */
static struct pp_cost *costs_of(const struct pp_profile *profile, struct pp_thread_key thread,
				uint64_t *weight_ret)
{
	g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct pp_sample));
	struct pp_profile part = *profile;

	*weight_ret = 0;
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);

		if (thread.tid && !pp_thread_key_equal(key_of(profile, sample->thread), thread))
			continue;
		g_array_append_vals(samples, sample, 1);
		*weight_ret += sample->weight;
	}
	part.samples = samples;
	return pp_totals_by_function(&part, NULL);
}

static int compare_names(const void *one, const void *other, void *profile)
{
	return strcmp(pp_profile_function(profile, ((const struct pp_rank *)one)->index)->name,
		      pp_profile_function(profile, ((const struct pp_rank *)other)->index)->name);
}

static void add_weight_cells(struct pp_table *table, uint64_t weight, uint64_t all)
{
	pp_table_cell(table, weight ? pp_format_percent(weight, all).text : "-");
	pp_table_cell(table, weight ? pp_format_duration(weight).text : "-");
}

size_t pp_top_print_functions(const struct pp_top_picture *picture, enum pp_top_order order,
			      struct pp_thread_key thread, struct pp_row_range rows,
			      const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = picture->profile;
	uint64_t all;
	g_autofree struct pp_cost *costs = costs_of(profile, thread, &all);
	g_autoptr(GArray) ranks =
		pp_rank_costs(&(struct pp_view_request){ .by_total = order == PP_TOP_BY_TOTAL },
			      costs, profile->functions->len);
	g_autoptr(pp_table) table = pp_table_create();

	if (order == PP_TOP_BY_NAME)
		g_array_sort_with_data(ranks, compare_names, (void *)profile);
	pp_table_column(table, "self", PP_COLUMN_NUMBER);
	pp_table_column(table, "self time", PP_COLUMN_NUMBER);
	pp_table_column(table, "total", PP_COLUMN_NUMBER);
	pp_table_column(table, "total time", PP_COLUMN_NUMBER);
	pp_table_column(table, "module", PP_COLUMN_OPTIONAL);
	pp_table_column(table, "function", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "total time,self time");
	for (size_t i = rows.first; i < MIN(ranks->len, rows.first + rows.count); i++) {
		uint32_t function = g_array_index(ranks, struct pp_rank, i).index;

		add_weight_cells(table, costs[function].self.weight, all);
		add_weight_cells(table, costs[function].total.weight, all);
		pp_table_cell(table, pp_function_module(profile, function));
		pp_table_cell(table, pp_profile_function(profile, function)->name);
	}
	pp_table_print(table, terminal);
	return ranks->len;
}

void pp_top_print_threads(const struct pp_top_picture *picture, struct pp_row_range rows,
			  const struct pp_terminal *terminal)
{
	const struct pp_profile *profile = picture->profile;
	bool is_wall = pp_profile_is_wall_time(profile);
	bool has_held = picture->health->split.trapped.samples > 0;
	g_autoptr(pp_table) table = pp_table_create();

	pp_table_column(table, "CPU", PP_COLUMN_NUMBER);
	if (is_wall) {
		pp_table_column(table, "runnable", PP_COLUMN_NUMBER);
		pp_table_column(table, "blocked", PP_COLUMN_NUMBER);
	}
	if (has_held)
		pp_table_column(table, "trapped", PP_COLUMN_NUMBER);
	pp_table_column(table, "pid", PP_COLUMN_NUMBER);
	pp_table_column(table, "tid", PP_COLUMN_NUMBER);
	pp_table_column(table, "thread", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "pid,runnable,trapped");
	for (size_t i = rows.first; i < MIN(picture->threads->len, rows.first + rows.count); i++) {
		uint32_t index = g_array_index(picture->threads, struct pp_rank, i).index;
		const struct pp_split *split = &picture->splits[index];

		for (int activity = PP_RUNNING; activity <= (is_wall ? PP_BLOCKED : PP_RUNNING);
		     activity++)
			pp_table_cell(
				table,
				share_of_span(picture, split->activity[activity].weight).text);
		if (has_held)
			pp_table_cell(table, share_of_span(picture, split->trapped.weight).text);
		pp_table_cellf(table, "%u", key_of(profile, index).pid);
		pp_table_cellf(table, "%u", key_of(profile, index).tid);
		pp_table_cell(table, pp_profile_thread(profile, index)->name);
	}
	pp_table_print(table, terminal);
}

static void say_left_out(size_t count, size_t shown, const struct pp_terminal *terminal)
{
	if (count > shown)
		pp_print_wrapped(terminal, "", "and %s more", pp_format_count(count - shown).text);
	fputc('\n', terminal->out);
}

void pp_top_print(const struct pp_top_picture *picture, enum pp_top_order order,
		  const struct pp_terminal *terminal)
{
	static const struct pp_row_range functions = { 0, 20 }, threads = { 0, 10 };
	const struct pp_health_notes *notes = picture->notes;
	g_autofree char *summary = pp_top_summary(picture);

	pp_print_wrapped(terminal, "", "%s", pp_profile_title(picture->profile));
	pp_print_wrapped(terminal, "", "%s", summary);
	for (size_t i = 0; i < notes->sentences->len; i++)
		pp_print_wrapped(terminal, i < notes->serious ? "Warning: " : "Note: ", "%s",
				 (const char *)notes->sentences->pdata[i]);
	fputc('\n', terminal->out);
	say_left_out(pp_top_print_functions(picture, order, (struct pp_thread_key){ 0 }, functions,
					    terminal),
		     functions.count, terminal);
	pp_top_print_threads(picture, threads, terminal);
	say_left_out(picture->threads->len, threads.count, terminal);
}
