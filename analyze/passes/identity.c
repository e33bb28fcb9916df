#include "analyze/passes/identity.h"

#include <string.h>

#include "analyze/base/path_ends.h"
#include "analyze/runtimes/generated_names.h"

/* Functions whose names differ only by a number that the run gave them become one. */
static void drop_run_numbers(struct pp_profile *profile, bool *is_replaced)
{
	size_t count = profile->functions->len;
	g_autofree uint32_t *replacements = g_new(uint32_t, count);

	for (size_t i = 0; i < count; i++) {
		struct pp_function function = *pp_profile_function(profile, i);
		g_autofree char *name = pp_name_without_run_numbers(function.name);

		function.name = name;
		is_replaced[i] = name != NULL;
		replacements[i] = name ? pp_profile_add_function(profile, &function) : i;
	}
	for (size_t i = 0; i < profile->frames->len; i++)
		pp_profile_frame(profile, i)->function =
			replacements[pp_profile_frame(profile, i)->function];
}

/* 0 for namesakes: functions of one name in one module. Strings are interned. */
static int compare_names(const struct pp_function *one, const struct pp_function *other)
{
	return PP_COMPARE((uintptr_t)one->plain_name, (uintptr_t)other->plain_name)
		       ?: PP_COMPARE(one->module, other->module)
		       ?: PP_COMPARE(one->kind, other->kind);
}

static int compare_definitions(const void *one_entry, const void *other_entry)
{
	const struct pp_function *one = *(void *const *)one_entry;
	const struct pp_function *other = *(void *const *)other_entry;

	return compare_names(one, other)
		       ?: pp_path_compare_ends(one->definition.file, other->definition.file)
		       ?: PP_COMPARE(one->definition.line, other->definition.line)
		       ?: PP_COMPARE(one->definition.column, other->definition.column);
}

/* How much of `name` precedes the line and the ")" after `file`; 0 if it does not end so. */
static size_t through_file(const char *name, const struct pp_definition *definition)
{
	const char *file = pp_path_end(definition->file, 1);
	g_autofree char *alone = g_strdup_printf("%s)", file);
	g_autofree char *with_line = g_strdup_printf("%s:%u)", file, definition->line);
	const char *ending = g_str_has_suffix(name, alone) ? alone : with_line;

	return *file && g_str_has_suffix(name, ending)
		       ? strlen(name) - strlen(ending) + strlen(file)
		       : 0;
}

/*
 * "name (file:line:column)", with the last `parts` of the file's path, and without the numbers that
 * are 0. The name of an anonymous function ends in its file already.
 */
static char *qualify(const char *name, struct pp_definition shown, size_t parts)
{
	size_t kept = through_file(name, &shown);
	GString *text = g_string_new(name);

	if (kept > 0)
		g_string_truncate(text, kept);
	else
		g_string_append_printf(text, " (%s", pp_path_end(shown.file, parts));
	if (shown.line)
		g_string_append_printf(text, *shown.file ? ":%u" : "line %u", shown.line);
	if (shown.column)
		g_string_append_printf(text, ":%u", shown.column);
	return g_string_free(g_string_append_c(text, ')'), false);
}

/* A neighbour in the order of compare_definitions has the most in common with a function. */
static void tell_apart(struct pp_profile *profile, struct pp_function **namesakes, size_t count,
		       size_t index)
{
	struct pp_function *function = namesakes[index];
	struct pp_definition own = function->definition;
	bool needs_line = false, needs_column = false;
	size_t parts = 1;

	for (size_t i = index > 0 ? index - 1 : 1; i <= index + 1 && i < count; i += 2) {
		const struct pp_definition *other = &namesakes[i]->definition;

		if (other->file != own.file) {
			parts = MAX(parts, pp_path_common_parts(own.file, other->file) + 1);
		} else {
			needs_line = true;
			needs_column |= other->line == own.line;
		}
	}
	own.line = needs_line ? own.line : 0;
	own.column = needs_column ? own.column : 0;
	if (!*own.file && !own.line)
		return;
	g_autofree char *name = qualify(function->name, own, parts);

	function->name = pp_profile_intern(profile, name);
}

void pp_identify_functions(struct pp_profile *profile)
{
	g_autofree bool *is_replaced = g_new0(bool, 2 * (size_t)profile->functions->len);
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	drop_run_numbers(profile, is_replaced);
	for (size_t i = 0; i < profile->functions->len; i++)
		if (!is_replaced[i])
			g_ptr_array_add(sorted, pp_profile_function(profile, i));
	g_ptr_array_sort(sorted, compare_definitions);

	struct pp_function **functions = (struct pp_function **)sorted->pdata;

	for (size_t first = 0, end = 0; first < sorted->len; first = end) {
		while (end < sorted->len && compare_names(functions[first], functions[end]) == 0)
			end++;
		for (size_t i = 0; end - first > 1 && i < end - first; i++)
			tell_apart(profile, functions + first, end - first, i);
	}
}
