#include "analyze/diff/gate.h"

#include <math.h>

#include "analyze/base/units.h"
#include "analyze/heap/obstacles.h"
#include "analyze/runtimes/state_rules.h"
#include "analyze/stats/health.h"

/* However low the limit, this much of a run may be lost or without its names. */
#define TOLERATED_PERCENT 1.0

/*
 * A function's self weight says the most, so it is looked at first, then the whole program, then
 * the functions' totals.
 */
static char *find_excess(const struct pp_comparison *comparison, double percent)
{
	const struct pp_function_change *functions = (const void *)comparison->functions->data;
	const struct pp_change *change = NULL;
	const char *name = NULL;
	enum pp_unit unit = comparison->kind.unit;

	for (size_t i = 0; i < comparison->functions->len && !name; i++)
		if (pp_comparison_exceeds(comparison, change = &functions[i].self, percent))
			name = functions[i].match.label;
	if (!name && pp_comparison_exceeds(comparison, change = &comparison->all, percent))
		name = "the program";
	for (size_t i = 0; i < comparison->functions->len && !name; i++)
		if (pp_comparison_exceeds(comparison, change = &functions[i].total, percent))
			name = functions[i].match.label;
	if (!name)
		return NULL;
	return g_strdup_printf(
		"%s grew by %s, which is more than %g%% of the %s before", name,
		pp_format_value(unit, llround(change->delta)).text, percent,
		pp_format_value(unit, llround(comparison->all.mean[PP_BEFORE])).text);
}

static const struct pp_profile *run_at(const struct pp_comparison *comparison, size_t run)
{
	return comparison->profiles->pdata[run];
}

/* What leaves even the whole weights without a meaning, or NULL. */
static char *find_unlike_runs(const struct pp_comparison *comparison)
{
	bool has_cpu_mode = false, has_waits = false;

	// A heap that was recorded and has no samples is a small one.
	if (run_at(comparison, 0)->measure->is_of_heap)
		return NULL;
	if (!comparison->samples[PP_BEFORE] || !comparison->samples[PP_AFTER])
		return g_strdup("a side has no samples");
	for (size_t run = 0; run < comparison->profiles->len; run++) {
		const struct pp_profile *profile = run_at(comparison, run);

		if (profile->samples->len == 0 && !profile->is_filtered)
			return g_strdup("a run has no samples");
		has_cpu_mode |= profile->kind.is_time && profile->mode != PP_MODE_WALL;
		for (size_t i = 0; pp_profile_is_wall_time(profile) && i < profile->samples->len;
		     i++)
			has_waits |= pp_profile_sample(profile, i)->activity != PP_RUNNING;
	}
	return has_cpu_mode && has_waits
		       ? g_strdup("some runs count waiting and others do not; add --state running")
		       : NULL;
}

/* Whether sampling alone could hide that all of the weight doubled. */
static bool is_too_short(const struct pp_comparison *comparison)
{
	double variance = 0;

	for (uint32_t stack = 0; stack < comparison->tree.count; stack++)
		variance += pp_comparison_measures(comparison, stack)[comparison->profiles->len];
	return PP_NOISE_SIGMAS * sqrt(variance) > comparison->all.mean[PP_BEFORE];
}

/* What is known of a function's name. */
enum name_standing {
	NAME_IS_OWN,	 /* it has one, and is not of the system's libraries */
	NAME_IS_NEITHER, /* as in a library that was stripped for every run */
	NAME_IS_LOST,	 /* its binary is missing, or has symbols in only some runs */
};

static uint8_t *find_standings(const struct pp_comparison *comparison,
			       const struct pp_profile *profile)
{
	const struct pp_libraries *libraries = comparison->matching->libraries;
	uint8_t *standings = g_new(uint8_t, profile->functions->len);

	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);
		const char *library = pp_library_of(libraries, profile, function);
		const struct pp_profile_module *module =
			library ? pp_profile_module(profile, function->module) : NULL;

		if (module && (module->symbols.level <= PP_SYMBOLS_MISMATCH ||
			       g_hash_table_contains(libraries->partly_named, library)))
			standings[i] = NAME_IS_LOST;
		else if (!module || function->is_unnamed || module->is_preprof ||
			 pp_patterns_match(pp_system_libraries, module->name))
			standings[i] = NAME_IS_NEITHER;
		else
			standings[i] = NAME_IS_OWN;
	}
	return standings;
}

/*
 * A sample is put down to its innermost function that is NAME_IS_OWN or NAME_IS_LOST. If that is a
 * lost one, or there is none, no function would show a change in it.
 */
static char *find_missing_names(const struct pp_comparison *comparison,
				const struct pp_profile *profile, double percent)
{
	g_autofree uint8_t *standings = find_standings(comparison, profile);
	g_autofree uint32_t *owners = g_new(uint32_t, profile->stacks.count);
	uint64_t all = 0, lost = 0, unowned = 0;
	uint32_t example = PP_NONE;

	owners[PP_EMPTY_STACK] = PP_NONE;
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t function = pp_profile_leaf(profile, stack)->function;

		owners[stack] = standings[function] == NAME_IS_NEITHER
					? owners[pp_stacks_parent(&profile->stacks, stack)]
					: function;
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct pp_sample *sample = pp_profile_sample(profile, i);
		uint32_t owner = owners[sample->stack];

		all += sample->weight;
		if (owner == PP_NONE) {
			unowned += sample->weight;
		} else if (standings[owner] == NAME_IS_LOST) {
			lost += sample->weight;
			example = pp_profile_function(profile, owner)->module;
		}
	}
	if (100.0 * lost > percent * all)
		return g_strdup_printf("%s of a run is in code whose names some runs lack, such as "
				       "%s; --symbols says where to look",
				       pp_format_percent(lost, all).text,
				       pp_profile_module(profile, example)->name);
	if (unowned > all / 2)
		return g_strdup_printf("%s of a run is in no function of the program that has a "
				       "name; keep its symbols",
				       pp_format_percent(unowned, all).text);
	return NULL;
}

static bool has_unknown_heap(const struct pp_profile *profile)
{
	g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);

	pp_heap_describe_obstacles(profile, sentences);
	return sentences->len > 0;
}

/* Why more than `percent` of the weight before may be missing from a run, or NULL. */
static char *find_losses(const struct pp_comparison *comparison, const struct pp_profile *profile,
			 double percent)
{
	g_autoptr(pp_health) health = pp_health_create(profile);
	enum pp_unit unit = profile->kind.unit;
	uint64_t lost = profile->kind.is_time ? health->counters[PP_COUNT_LOST_NS] : 0;

	if (profile->measure->is_of_heap) {
		if (has_unknown_heap(profile))
			return g_strdup("the heap of some process is not known");
		lost = health->counters[PP_COUNT_LOST_HEAP_BYTES];
		if (unit == PP_UNIT_COUNT && health->counters[PP_COUNT_LOST_HEAP_SAMPLES] > 0)
			return g_strdup("a run lost heap samples");
	}
	return 100.0 * lost > percent * comparison->all.mean[PP_BEFORE]
		       ? g_strdup_printf("a run lost %s of its samples",
					 pp_format_value(unit, lost).text)
		       : NULL;
}

/* What could hide an excess, or NULL. */
static char *find_blind_spot(const struct pp_comparison *comparison, double percent)
{
	char *reason = NULL;

	percent = MAX(percent, TOLERATED_PERCENT);
	for (size_t run = 0; run < comparison->profiles->len && !reason; run++) {
		const struct pp_profile *profile = run_at(comparison, run);

		if (profile->recording->is_damaged)
			reason = g_strdup("a run is damaged");
		else
			reason = find_losses(comparison, profile, percent)
					 ?: find_missing_names(comparison, profile, percent);
	}
	if (!reason && is_too_short(comparison))
		reason = g_strdup_printf("the runs have too few samples to show even twice the %s",
					 pp_unit_words(comparison->kind.unit)->quantity);
	return reason;
}

enum pp_verdict pp_gate_judge(const struct pp_comparison *comparison, double percent,
			      char **reason_ret)
{
	if ((*reason_ret = find_unlike_runs(comparison)))
		return PP_GATE_CANNOT_JUDGE;
	if ((*reason_ret = find_excess(comparison, percent)))
		return PP_GATE_GREW;
	*reason_ret = find_blind_spot(comparison, percent);
	return *reason_ret ? PP_GATE_CANNOT_JUDGE : PP_GATE_PASSED;
}
