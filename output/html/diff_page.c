#include "output/html/diff_page.h"

#include <math.h>

#include "output/html/page.h"
#include "output/views/diff_json.h"
#include "output/views/diff_text.h"

static void add_tree(struct pp_page *page, const struct pp_comparison *comparison)
{
	const GArray *matches = comparison->matching->matches;
	const struct pp_stacks *tree = &comparison->tree;
	size_t runs = comparison->profiles->len;
	g_autofree uint32_t *locations = g_new(uint32_t, matches->len);
	g_autofree uint32_t *stacks = g_new(uint32_t, tree->count);

	for (size_t key = 0; key < matches->len; key++) {
		const struct pp_match *match = &g_array_index(matches, struct pp_match, key);
		struct pp_page_location location = { .file = "" };

		location.function = pp_page_add_function(
			page,
			&(struct pp_page_function){ .name = match->name, .module = match->module });
		locations[key] = pp_page_add_location(page, &location);
	}
	g_autofree uint32_t *nodes = pp_page_add_tree(page, tree, locations);
	struct pp_page_column *weights = pp_page_add_weights(page, "run_node");
	struct pp_page_column *deviations = pp_page_add_weights(page, "node_deviation");

	for (uint32_t stack = 0; stack < tree->count; stack++)
		stacks[nodes[stack]] = stack;
	for (size_t run = 0; run < runs; run++)
		for (uint32_t node = 0; node < tree->count; node++)
			pp_page_put(weights,
				    llround(pp_comparison_measures(comparison, stacks[node])[run]));
	for (uint32_t node = 0; node < tree->count; node++)
		pp_page_put(deviations,
			    llround(sqrt(pp_comparison_measures(comparison, stacks[node])[runs])));
}

static void add_summary(struct pp_page *page, const struct pp_comparison *comparison)
{
	enum pp_unit unit = comparison->kind.unit;
	g_autofree char *before = pp_diff_describe_side(comparison, PP_BEFORE);
	g_autofree char *after = pp_diff_describe_side(comparison, PP_AFTER);
	g_autofree char *change = pp_diff_describe_change(unit, &comparison->all);
	g_autofree char *caption =
		g_strconcat("noise in the whole ", pp_unit_words(unit)->quantity, NULL);

	pp_page_add_fact(page, "before %s", before);
	pp_page_add_fact(page, "after %s", after);
	pp_page_add_fact(page, "%s", change);
	if (pp_filters_leave_frames_out(&pp_comparison_run(comparison, PP_AFTER)->options.filters))
		pp_page_add_fact(page, "frames left out");
	pp_page_add_figure(page, "samples before",
			   pp_format_count(comparison->samples[PP_BEFORE]).text);
	pp_page_add_figure(page, "samples after",
			   pp_format_count(comparison->samples[PP_AFTER]).text);
	pp_page_add_figure(page, caption,
			   pp_format_value(unit, llround(comparison->all.noise)).text);
}

void pp_diff_write_page(const struct pp_comparison *comparison, const GPtrArray *warnings,
			FILE *out)
{
	const char *before = pp_profile_title(pp_comparison_run(comparison, PP_BEFORE));
	const char *after = pp_profile_title(pp_comparison_run(comparison, PP_AFTER));
	g_autofree char *title = g_str_equal(before, after)
					 ? g_strdup(after)
					 : g_strconcat(before, " \u2192 ", after, NULL);
	g_autoptr(pp_page) page = pp_page_create("diff.js", title, &comparison->kind);
	g_autoptr(json_t) json = pp_diff_json(comparison, warnings);
	const json_t *notes = json_object_get(json, "notes");

	add_summary(page, comparison);
	for (size_t i = 0; i < warnings->len; i++)
		pp_page_add_warning(page, warnings->pdata[i]);
	for (size_t i = 0; i < json_array_size(notes); i++)
		pp_page_add_note(page, json_string_value(json_array_get(notes, i)));
	add_tree(page, comparison);
	pp_page_set(page, "functions", json_incref(json_object_get(json, "functions")));
	pp_page_set(page, "noise",
		    json_pack("{si sf sf}", "runs_before", (int)comparison->runs[PP_BEFORE],
			      "sigmas", PP_NOISE_SIGMAS, "spread_factor",
			      pp_spread_factor(comparison->runs)));
	pp_page_write(page, out);
}
