#include "analyze/diff/matching.h"

#include <string.h>

#include "analyze/base/path_ends.h"
#include "analyze/diff/alignment.h"
#include "analyze/runtimes/generated_names.h"
#include "analyze/stats/totals.h"

/* A function as one run has it. `stem` and `library` are interned, and no string is NULL. */
struct function_sighting {
	struct pp_match match;
	const char *stem, *library;
	const char *file; /* of its definition */
	const char *home; /* as much of the end of that as tells it from its namesakes' */
	struct pp_namesake namesake;
	uint32_t run, function, key;
	bool is_qualified;
};

static const char *intern_and_free(struct pp_matching *matching, char *text)
{
	const char *kept = g_string_chunk_insert_const(matching->texts, text);

	g_free(text);
	return kept;
}

static struct function_sighting sight(struct pp_matching *matching, uint32_t run, uint32_t index)
{
	const struct pp_profile *profile = matching->profiles->pdata[run];
	const struct pp_function *function = pp_profile_function(profile, index);
	const char *library = pp_library_of(matching->libraries, profile, function);
	const struct pp_profile_module *module =
		library ? pp_profile_module(profile, function->module) : NULL;
	struct function_sighting seen = {
		.match = { .name = function->name, .module = module ? module->name : "" },
		.library = "",
		.file = "",
		.home = "",
		.run = run,
		.function = index,
	};
	bool is_whole = g_hash_table_contains(matching->libraries->partly_named, library);
	char *twin = function->is_unnamed && library && !is_whole
			     ? pp_library_twin_name(matching->libraries, profile, function)
			     : NULL;

	if (twin) {
		seen.match.name = seen.stem = intern_and_free(matching, twin);
	} else if (library && (function->is_unnamed || is_whole)) {
		seen.match.is_library = true;
		seen.match.name = seen.stem = intern_and_free(
			matching, g_strdup_printf(*library == '[' ? "%s" : "[%s]", library));
	} else if (function->kind == PP_FUNCTION_SYNTHETIC &&
		   g_regex_match_simple(" \\(\\d+\\)$", function->name, G_REGEX_RAW, 0)) {
		// A root of --group-by, whose id is another in each run.
		seen.match.name = seen.stem = intern_and_free(
			matching,
			g_strndup(function->name, strrchr(function->name, ' ') - function->name));
	} else {
		seen.stem = intern_and_free(
			matching, pp_name_stem(function->plain_name, &seen.namesake.ordinal));
		seen.library = library ?: "";
		seen.file = function->definition.file;
		seen.namesake.line = function->definition.line;
		seen.namesake.column = function->definition.column;
		seen.is_qualified = function->name != function->plain_name;
	}
	return seen;
}

/* Add the functions that the run's samples have. */
static void sight_run(struct pp_matching *matching, uint32_t run, GArray *sightings)
{
	const struct pp_profile *profile = matching->profiles->pdata[run];
	size_t count = profile->functions->len;
	g_autofree bool *has_samples = pp_functions_with_samples(profile);
	g_autofree struct pp_cost *costs = pp_totals_by_function(profile, NULL);
	g_autofree struct function_sighting *seen = g_new0(struct function_sighting, count);
	g_autofree uint64_t *bits = g_new0(uint64_t, count);

	for (uint32_t i = 0; i < count; i++) {
		if (!has_samples[i])
			continue;
		seen[i] = sight(matching, run, i);
		seen[i].namesake.weight = costs[i].total.weight;
		bits[i] = UINT64_C(1) << g_str_hash(seen[i].stem) % 61;
	}
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		uint32_t parent = pp_stacks_parent(&profile->stacks, stack);

		if (parent == PP_EMPTY_STACK)
			continue;
		uint32_t caller = pp_profile_leaf(profile, parent)->function;
		uint32_t callee = pp_profile_leaf(profile, stack)->function;

		seen[caller].namesake.neighbours |= bits[callee];
		seen[callee].namesake.neighbours |= bits[caller];
	}
	for (size_t i = 0; i < count; i++)
		if (has_samples[i])
			g_array_append_val(sightings, seen[i]);
}

static int compare_stems(const void *one_entry, const void *other_entry)
{
	const struct function_sighting *one = one_entry, *other = other_entry;

	return (one->stem == other->stem ? 0 : strcmp(one->stem, other->stem))
		       ?: PP_COMPARE(one->run, other->run)
		       ?: strcmp(one->library, other->library)
		       ?: pp_path_compare_ends(one->file, other->file);
}

/*
 * Give each function of one stem, in the order of compare_stems, its library and its home. Both are
 * "" unless some run needs them, so that a function may move to another file or library.
 */
static void find_homes(struct function_sighting *seen, size_t count)
{
	bool needs_library = false;
	size_t parts = 0;

	for (size_t i = 1; i < count; i++) {
		if (seen[i - 1].run != seen[i].run)
			continue;
		if (seen[i - 1].library != seen[i].library)
			needs_library = true;
		else if (seen[i - 1].file != seen[i].file)
			parts = MAX(parts,
				    pp_path_common_parts(seen[i - 1].file, seen[i].file) + 1);
	}
	for (size_t i = 0; i < count; i++) {
		seen[i].library = needs_library ? seen[i].library : "";
		seen[i].home = parts > 0 ? pp_path_end(seen[i].file, parts) : "";
	}
}

static int compare_homes(const struct function_sighting *one, const struct function_sighting *other)
{
	return strcmp(one->library, other->library) ?: strcmp(one->home, other->home);
}

static int compare_positions(const void *one_entry, const void *other_entry)
{
	const struct function_sighting *one = one_entry, *other = other_entry;

	return compare_homes(one, other)
		       ?: PP_COMPARE(one->run, other->run)
		       ?: pp_namesake_compare(&one->namesake, &other->namesake)
		       ?: strverscmp(one->match.name, other->match.name);
}

/* Whether two of one run are one function: copies of it in several builds of a library, say. */
static bool is_copy(const struct function_sighting *one, const struct function_sighting *other)
{
	return pp_namesake_compare(&one->namesake, &other->namesake) == 0 &&
	       g_str_equal(one->match.name, other->match.name);
}

static int compare_latest(const void *one_entry, const void *other_entry)
{
	const struct function_sighting *one = one_entry, *other = other_entry;

	return pp_namesake_compare(&one->namesake, &other->namesake);
}

static struct pp_namesake *namesakes_of(const GArray *sightings)
{
	struct pp_namesake *namesakes = g_new(struct pp_namesake, sightings->len);

	for (size_t i = 0; i < sightings->len; i++)
		namesakes[i] = g_array_index(sightings, struct function_sighting, i).namesake;
	return namesakes;
}

/*
 * Give keys to one run's functions of one stem and home, and bring `known` up to date. That has the
 * latest sighting of each function that the runs before had there.
 */
static void match_run(struct pp_matching *matching, GArray *known,
		      const struct function_sighting *seen, size_t count)
{
	g_autoptr(GArray) distinct = g_array_new(false, false, sizeof(*seen));

	for (size_t i = 0; i < count; i++)
		if (i == 0 || !is_copy(&seen[i - 1], &seen[i]))
			g_array_append_val(distinct, seen[i]);
	g_autofree struct pp_namesake *earlier = namesakes_of(known);
	g_autofree struct pp_namesake *later = namesakes_of(distinct);
	g_autofree uint32_t *partners = g_new(uint32_t, distinct->len);
	uint32_t *keys = matching->keys->pdata[seen->run];

	pp_align_namesakes(earlier, known->len, later, distinct->len, partners);
	for (size_t i = 0, next = 0; i < distinct->len; i++) {
		struct function_sighting now = g_array_index(distinct, struct function_sighting, i);

		if (partners[i] == PP_NONE) {
			now.key = g_array_append_val(matching->matches, now.match)->len - 1;
			g_array_append_val(known, now);
		} else {
			struct function_sighting *before =
				&g_array_index(known, struct function_sighting, partners[i]);
			struct pp_match *match =
				&g_array_index(matching->matches, struct pp_match, before->key);

			// A run that met only one of several namesakes did not qualify its name.
			if (now.is_qualified || !before->is_qualified)
				*match = now.match;
			now.is_qualified |= before->is_qualified;
			now.key = before->key;
			*before = now;
		}
		for (; next < count && is_copy(&now, &seen[next]); next++)
			keys[seen[next].function] = now.key;
	}
	g_array_sort(known, compare_latest);
}

static void match_stem(struct pp_matching *matching, struct function_sighting *seen, size_t count)
{
	g_autoptr(GArray) known = g_array_new(false, false, sizeof(*seen));

	find_homes(seen, count);
	qsort(seen, count, sizeof(*seen), compare_positions);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && seen[end].run == seen[first].run &&
		       compare_homes(&seen[first], &seen[end]) == 0)
			end++;
		if (first > 0 && compare_homes(&seen[first - 1], &seen[first]) != 0)
			g_array_set_size(known, 0);
		match_run(matching, known, seen + first, end - first);
	}
}

static void label_matches(struct pp_matching *matching)
{
	struct pp_match *matches = (void *)matching->matches->data;
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < matching->matches->len; i++)
		if (!g_hash_table_add(names, (void *)matches[i].name))
			g_hash_table_add(shared, (void *)matches[i].name);
	for (size_t i = 0; i < matching->matches->len; i++) {
		struct pp_match *match = &matches[i];

		match->label = match->name;
		if (*match->module && g_hash_table_contains(shared, match->name))
			match->label = intern_and_free(
				matching, g_strdup_printf("%s in %s", match->name, match->module));
	}
}

struct pp_matching *pp_matching_create(const GPtrArray *profiles)
{
	struct pp_matching matching = {
		.matches = g_array_new(false, false, sizeof(struct pp_match)),
		.libraries = pp_libraries_create(profiles),
		.profiles = profiles,
		.keys = g_ptr_array_new_with_free_func(g_free),
		.texts = g_string_chunk_new(1 << 16),
	};
	g_autoptr(GArray) sightings = g_array_new(false, false, sizeof(struct function_sighting));

	for (uint32_t run = 0; run < profiles->len; run++) {
		size_t count = ((const struct pp_profile *)profiles->pdata[run])->functions->len;
		uint32_t *keys = g_new(uint32_t, count);

		for (size_t i = 0; i < count; i++)
			keys[i] = PP_NONE;
		g_ptr_array_add(matching.keys, keys);
		sight_run(&matching, run, sightings);
	}
	g_array_sort(sightings, compare_stems);

	struct function_sighting *seen = (void *)sightings->data;

	for (size_t first = 0, end = 0; first < sightings->len; first = end) {
		while (end < sightings->len && seen[end].stem == seen[first].stem)
			end++;
		match_stem(&matching, seen + first, end - first);
	}
	label_matches(&matching);
	return g_memdup2(&matching, sizeof(matching));
}

void pp_matching_destroy(struct pp_matching *matching)
{
	g_array_unref(matching->matches);
	pp_libraries_destroy(matching->libraries);
	g_ptr_array_unref(matching->keys);
	g_string_chunk_free(matching->texts);
	g_free(matching);
}

const uint32_t *pp_matching_function_keys(const struct pp_matching *matching, size_t run)
{
	return matching->keys->pdata[run];
}

uint32_t *pp_matching_keys(const struct pp_matching *matching, size_t run)
{
	const struct pp_profile *profile = matching->profiles->pdata[run];
	const uint32_t *by_function = pp_matching_function_keys(matching, run);
	uint32_t *keys = g_new(uint32_t, profile->frames->len);

	for (size_t i = 0; i < profile->frames->len; i++)
		keys[i] = by_function[pp_profile_frame(profile, i)->function];
	return keys;
}
