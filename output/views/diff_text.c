#include <math.h>

#include "output/base/table.h"
#include "output/views/diff_text.h"
#include "output/views/left_out_note.h"

enum diff_section { GREW, SHRANK, WITHIN_NOISE, SECTIONS };

/* Changes within noise are listed only to show how near they come. */
enum { NOISE_ROWS = 5 };
enum { NEARLY_ALL_PERCENT = 95 };

static struct pp_short_text magnitude(enum pp_unit unit, double value)
{
	return pp_format_value(unit, llround(fabs(value)));
}

static const char *sign(double value)
{
	return value > 0 ? "+" : value < 0 ? "-" : "";
}

static bool have_own_ranges(const struct pp_comparison *comparison)
{
	const struct pp_filters *before =
		&pp_comparison_run(comparison, PP_BEFORE)->options.filters;
	const struct pp_filters *after = &pp_comparison_run(comparison, PP_AFTER)->options.filters;

	return g_strcmp0(before->from, after->from) != 0 || g_strcmp0(before->to, after->to) != 0;
}

char *pp_diff_describe_side(const struct pp_comparison *comparison, enum pp_side side)
{
	const struct pp_profile *run = pp_comparison_run(comparison, side);
	g_autofree char *words = pp_profile_words(run);
	GString *text =
		g_string_new(magnitude(comparison->kind.unit, comparison->all.mean[side]).text);

	g_string_append_printf(text, " %s", pp_profile_is_wall_time(run) ? "of wall time" : words);
	if (have_own_ranges(comparison))
		g_string_append_printf(text, ", %s to %s",
				       pp_format_duration(run->start_ns - run->origin_ns).text,
				       pp_format_duration(run->end_ns - run->origin_ns).text);
	if (comparison->runs[side] > 1)
		g_string_append_printf(text, ", the mean of %zu runs", comparison->runs[side]);
	if (comparison->is_normalized && side == PP_AFTER)
		g_string_append(text, ", normalized");
	return g_string_free(text, false);
}

char *pp_diff_describe_change(enum pp_unit unit, const struct pp_change *change)
{
	GString *text = g_string_new(sign(round(change->delta)));

	g_string_append(text, magnitude(unit, change->delta).text);
	if (change->mean[PP_BEFORE] > 0)
		g_string_append_printf(text, " (%+.1f%%)",
				       100 * round(change->delta) / change->mean[PP_BEFORE]);
	if (pp_change_is_noise(change))
		g_string_append(text, ", within noise");
	return g_string_free(text, false);
}

/* A function's own time decides where it is listed, or if that is noise, its total. */
static enum diff_section section_of(const struct pp_function_change *function)
{
	const struct pp_change *change =
		pp_change_is_noise(&function->self) ? &function->total : &function->self;

	if (pp_change_is_noise(change))
		return WITHIN_NOISE;
	return change->delta > 0 ? GREW : SHRANK;
}

/*
 * Higher ranks are listed first. Functions whose self weight changed have positive ranks. Their
 * callers have negative ones, nearer to 0 for a larger change. Last come `main` and others that are
 * on nearly every stack.
 */
static double rank_of(const struct pp_comparison *comparison,
		      const struct pp_function_change *function)
{
	if (!pp_change_is_noise(&function->self))
		return fabs(function->self.delta);
	if (pp_comparison_share(comparison, &function->total, PP_BEFORE) > NEARLY_ALL_PERCENT &&
	    pp_comparison_share(comparison, &function->total, PP_AFTER) > NEARLY_ALL_PERCENT)
		return -INFINITY;
	return -1 / fabs(function->total.delta);
}

static int compare_ranks(const void *left, const void *right, void *comparison)
{
	return PP_COMPARE(rank_of(comparison, *(void *const *)right),
			  rank_of(comparison, *(void *const *)left));
}

static void add_change(struct pp_table *table, const struct pp_comparison *comparison,
		       const struct pp_change *change)
{
	if (change->mean[PP_BEFORE] + change->mean[PP_AFTER] == 0) {
		pp_table_cell(table, "");
		pp_table_cell(table, "");
		return;
	}
	pp_table_cellf(table, "%s%s%s", pp_change_is_noise(change) ? "~" : "",
		       sign(round(change->delta)),
		       magnitude(comparison->kind.unit, change->delta).text);
	pp_table_cellf(table, "%5.1f%% -> %5.1f%%",
		       pp_comparison_share(comparison, change, PP_BEFORE),
		       pp_comparison_share(comparison, change, PP_AFTER));
}

static void print_section(const struct pp_comparison *comparison, const char *title,
			  const GPtrArray *functions, size_t limit,
			  const struct pp_terminal *terminal)
{
	g_autoptr(pp_table) table = pp_table_create();

	if (functions->len == 0)
		return;
	pp_print_heading(terminal, title);
	pp_table_column(table, "Self", PP_COLUMN_NUMBER);
	pp_table_column(table, "Self share", PP_COLUMN_NUMBER);
	pp_table_column(table, "Total", PP_COLUMN_NUMBER);
	pp_table_column(table, "Total share", PP_COLUMN_NUMBER);
	pp_table_column(table, "Function", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "Total share,Self share");
	for (size_t i = 0; i < MIN(functions->len, limit); i++) {
		const struct pp_function_change *function = functions->pdata[i];

		add_change(table, comparison, &function->self);
		add_change(table, comparison, &function->total);
		pp_table_cell(table, function->match.label);
	}
	pp_table_print(table, terminal);
	if (functions->len > limit)
		fprintf(terminal->out, "  and %s more\n",
			pp_format_count(functions->len - limit).text);
}

static void print_head(const struct pp_comparison *comparison, const struct pp_terminal *terminal)
{
	g_autofree char *change = pp_diff_describe_change(comparison->kind.unit, &comparison->all);
	g_autofree char *left_out =
		pp_describe_left_out(pp_comparison_run(comparison, PP_AFTER), false);

	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		g_autofree char *text = pp_diff_describe_side(comparison, side);
		g_autofree char *title =
			pp_text_clean(pp_profile_title(pp_comparison_run(comparison, side)));
		g_autofree char *command = pp_text_shorten(title, 60);

		pp_print_wrapped(terminal, side == PP_BEFORE ? "Before  " : "After   ", "%s: %s",
				 text, command);
	}
	pp_print_wrapped(terminal, "Change  ", "%s", change);
	if (left_out)
		pp_print_wrapped(terminal, "Note    ", "%s", left_out);
}

void pp_diff_print(const struct pp_comparison *comparison, size_t limit,
		   const struct pp_terminal *terminal)
{
	g_autoptr(GPtrArray) grew = g_ptr_array_new();
	g_autoptr(GPtrArray) shrank = g_ptr_array_new();
	g_autoptr(GPtrArray) noise = g_ptr_array_new();
	GPtrArray *sections[SECTIONS] = { grew, shrank, noise };

	for (size_t i = 0; i < comparison->functions->len; i++) {
		struct pp_function_change *function =
			&g_array_index(comparison->functions, struct pp_function_change, i);

		if (round(function->self.delta) != 0 || round(function->total.delta) != 0)
			g_ptr_array_add(sections[section_of(function)], function);
	}
	g_ptr_array_sort_with_data(grew, compare_ranks, (void *)comparison);
	g_ptr_array_sort_with_data(shrank, compare_ranks, (void *)comparison);
	print_head(comparison, terminal);
	if (grew->len + shrank->len == 0)
		fputs("\nNo function changed by more than noise.\n", terminal->out);
	print_section(comparison, "Grew", grew, limit, terminal);
	print_section(comparison, "Shrank", shrank, limit, terminal);
	print_section(comparison, "Within noise", noise,
		      limit == SIZE_MAX ? limit : MIN(limit, NOISE_ROWS), terminal);
	fputc('\n', terminal->out);
	pp_print_wrapped(
		terminal, "", "~ marks a change within %s",
		comparison->profiles->len > 2 ? "sampling noise or the spread of the runs."
		: pp_comparison_run(comparison, PP_AFTER)->is_derived
			? "sampling noise."
			: "sampling noise. Runs vary too: give several a side to allow for it.");
}
