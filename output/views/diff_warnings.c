#include "output/views/diff_warnings.h"

#include <string.h>

#include "analyze/base/units.h"
#include "output/views/health_notes.h"
#include "output/views/rows.h"

static const char *const side_names[PP_SIDES] = { "before", "after" };

G_GNUC_PRINTF(2, 3) static void warn(GPtrArray *warnings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *sentence = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!g_ptr_array_find_with_equal_func(warnings, sentence, g_str_equal, NULL))
		g_ptr_array_add(warnings, g_steal_pointer(&sentence));
}

/* What the sentences call a run. */
static char *name_run(const struct pp_comparison *comparison, size_t run)
{
	enum pp_side side = pp_comparison_side(comparison, run);
	size_t number = 1 + run - (side == PP_AFTER ? comparison->runs[PP_BEFORE] : 0);

	return comparison->runs[side] == 1
		       ? g_strdup_printf("The run %s", side_names[side])
		       : g_strdup_printf("Run %zu %s", number, side_names[side]);
}

static void check_run(GPtrArray *warnings, const struct pp_comparison *comparison, size_t run)
{
	const struct pp_profile *profile = comparison->profiles->pdata[run];
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);
	bool is_one_run = pp_comparison_run(comparison, PP_AFTER)->is_derived;
	g_autofree char *name = name_run(comparison, run);

	if (profile->kind.is_time &&
	    profile->mode != pp_comparison_run(comparison, PP_BEFORE)->mode)
		warn(warnings,
		     "The modes differ: some runs are in cpu mode and some in wall mode, which "
		     "also counts waiting. --state running compares CPU time alone.");
	if (profile->samples->len == 0)
		warn(warnings, "%s has no samples%s.", name,
		     profile->is_filtered ? " that pass the filters" : "");
	for (size_t i = 0; i < notes->serious; i++)
		warn(warnings, "%s: %s", is_one_run ? "The run" : name,
		     (const char *)notes->sentences->pdata[i]);
	for (size_t i = 0; i < health->unnamed->len; i++) {
		uint32_t index = g_array_index(health->unnamed, struct pp_unnamed, i).module;
		const struct pp_profile_module *module =
			index == PP_NONE ? NULL : pp_profile_module(profile, index);

		if (module && module->symbols.problem &&
		    module->symbols.level <= PP_SYMBOLS_MISMATCH)
			warn(warnings, "%s: %s %s.", name, module->path, module->symbols.problem);
	}
}

/* Append a sentence with one run's heaviest functions among those that a row merges. */
static void name_merged_code(GString *text, const struct pp_comparison *comparison,
			     const struct pp_match *merged, size_t run)
{
	enum { MAX_NAMED = 3 };
	const struct pp_profile *profile = comparison->profiles->pdata[run];
	const struct pp_match *matches = (const void *)comparison->matching->matches->data;
	const uint32_t *keys = pp_matching_function_keys(comparison->matching, run);
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	g_autoptr(GArray) ranks =
		pp_rank_costs(&(struct pp_view_request){ 0 }, costs, profile->functions->len);
	g_autofree char *name = name_run(comparison, run);
	size_t count = 0;

	for (size_t i = 0; i < ranks->len && count < MAX_NAMED; i++) {
		uint32_t function = g_array_index(ranks, struct pp_rank, i).index;

		if (costs[function].self.weight == 0 ||
		    matches[keys[function]].name != merged->name)
			continue;
		if (count++ == 0)
			g_string_append_printf(text, " %s has there", name);
		g_string_append_printf(
			text, "%s %s (%s)", count > 1 ? "," : "",
			pp_profile_function(profile, function)->name,
			pp_format_value(comparison->kind.unit, costs[function].self.weight).text);
	}
	g_string_append(text, count > 0 ? "." : "");
}

/* The code of a library that has no names, and that was not found in each build, is one row. */
static void check_merged_code(GPtrArray *warnings, const struct pp_comparison *comparison)
{
	enum { LEAST_PERCENT = 20 };

	for (size_t i = 0; i < comparison->functions->len; i++) {
		const struct pp_function_change *row =
			&g_array_index(comparison->functions, struct pp_function_change, i);
		double percent = MAX(pp_comparison_share(comparison, &row->self, PP_BEFORE),
				     pp_comparison_share(comparison, &row->self, PP_AFTER));

		if (!row->match.is_library || percent < LEAST_PERCENT)
			continue;
		g_autoptr(GString) heaviest = g_string_new(NULL);

		name_merged_code(heaviest, comparison, &row->match, 0);
		name_merged_code(heaviest, comparison, &row->match, comparison->runs[PP_BEFORE]);
		warn(warnings,
		     "%s, with up to %.1f%% of the %s, is all the code of %s that could not be "
		     "matched by name or by its instructions, so changes within it cannot be "
		     "seen.%s "
		     "Name the folders of unstripped builds or of debug files with --symbols.",
		     row->match.name, percent, pp_unit_words(comparison->kind.unit)->quantity,
		     row->match.module, heaviest->str);
	}
}

GPtrArray *pp_diff_warnings(const struct pp_comparison *comparison)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GList) libraries =
		g_list_sort(g_hash_table_get_keys(comparison->matching->libraries->partly_named),
			    (GCompareFunc)strcmp);

	for (size_t run = 0; run < comparison->profiles->len; run++)
		check_run(warnings, comparison, run);
	for (const GList *library = libraries; library; library = library->next)
		warn(warnings,
		     "Only some runs have the symbols of %s, so it is compared as a whole. Keep "
		     "each build, and name its folder with --symbols.",
		     (const char *)library->data);
	check_merged_code(warnings, comparison);
	return warnings;
}

GPtrArray *pp_diff_notes(const struct pp_comparison *comparison)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);

	for (size_t run = 0; run < comparison->profiles->len; run++) {
		const struct pp_profile *profile = comparison->profiles->pdata[run];
		g_autoptr(pp_health) health = pp_health_create(profile);
		g_autoptr(pp_health_notes) notes = pp_health_notes_create(profile, health);
		g_autofree char *name = name_run(comparison, run);

		for (size_t i = notes->serious; i < notes->sentences->len; i++)
			warn(sentences, "%s: %s", name, (const char *)notes->sentences->pdata[i]);
	}
	return sentences;
}
