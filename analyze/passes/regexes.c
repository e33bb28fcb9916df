#include "analyze/passes/regexes.h"

#include <string.h>

/* Names may hold any bytes, so patterns match bytes. */
static GRegex *compile(const char *pattern, GError **error)
{
	return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, error);
}

static GRegex *compile_literal(const char *text)
{
	g_autoptr(GString) pattern = g_string_new(NULL);

	for (; *text; text++)
		g_string_append_printf(pattern, "\\x%02x", (unsigned char)*text);
	return compile(pattern->str, NULL);
}

/* As "operator|" has. It would match everything. */
static bool has_empty_alternative(const GRegex *regex)
{
	g_autoptr(GMatchInfo) match = NULL;
	int start, end;

	return strchr(g_regex_get_pattern(regex), '|') && g_regex_match(regex, "\1", 0, &match) &&
	       g_match_info_fetch_pos(match, 0, &start, &end) && start == end;
}

GPtrArray *pp_regexes_parse(const char *option, char *const *values, GError **error)
{
	g_autoptr(GPtrArray) regexes =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);

	for (; values && *values; values++) {
		g_autoptr(GError) cause = NULL;
		GRegex *regex = compile(*values, &cause);

		if (regex ? has_empty_alternative(regex) : strstr(*values, "[]") != NULL) {
			g_clear_pointer(&regex, g_regex_unref);
			regex = compile_literal(*values);
		}
		if (!regex) {
			g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: %s",
				    option, cause ? cause->message : "it is too long");
			return NULL;
		}
		g_ptr_array_add(regexes, regex);
	}
	return g_steal_pointer(&regexes);
}

/* A dot or an anchor is no reason to doubt that a pattern is meant: many names have those too. */
static bool is_in_a_name(const struct pp_profile *profile, const char *text)
{
	if (!g_regex_match_simple("[][|()+*?]|\\$.", text, G_REGEX_RAW, 0))
		return false;
	for (size_t i = 0; i < profile->functions->len; i++)
		if (strstr(pp_profile_function(profile, i)->name, text))
			return true;
	return false;
}

GPtrArray *pp_regexes_for_functions(const GPtrArray *regexes, const struct pp_profile *profile)
{
	GPtrArray *fitted = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);

	for (size_t i = 0; i < regexes->len; i++) {
		const char *text = g_regex_get_pattern(regexes->pdata[i]);
		GRegex *literal = is_in_a_name(profile, text) ? compile_literal(text) : NULL;

		g_ptr_array_add(fitted, literal ?: g_regex_ref(regexes->pdata[i]));
	}
	return fitted;
}

static bool matches(const GRegex *regex, const char *text)
{
	return g_str_equal(g_regex_get_pattern(regex), text) || g_regex_match(regex, text, 0, NULL);
}

/* `path` may be NULL. */
static bool test(const GPtrArray *regexes, const char *name, const char *path, bool *is_used)
{
	bool is_found = false;

	for (size_t i = 0; i < regexes->len && (is_used || !is_found); i++) {
		const GRegex *regex = regexes->pdata[i];

		if (!matches(regex, name) &&
		    !(path && strchr(g_regex_get_pattern(regex), '/') && matches(regex, path)))
			continue;
		is_found = true;
		if (is_used)
			is_used[i] = true;
	}
	return is_found;
}

bool pp_regexes_test(const GPtrArray *regexes, const char *text, bool *is_used)
{
	return test(regexes, text, NULL, is_used);
}

bool pp_regexes_test_module(const GPtrArray *regexes, const struct pp_profile_module *module,
			    bool *is_used)
{
	return test(regexes, module->name, module->path, is_used);
}
