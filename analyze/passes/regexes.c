#include "analyze/passes/regexes.h"

#include <string.h>

GPtrArray *pp_regexes_parse(const char *option, char *const *values, GError **error)
{
	g_autoptr(GPtrArray) regexes =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);

	for (; values && *values; values++) {
		g_autoptr(GError) cause = NULL;
		/* Names may hold any bytes, so patterns match bytes. */
		GRegex *regex = g_regex_new(*values, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &cause);

		if (!regex) {
			g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: %s",
				    option, cause->message);
			return NULL;
		}
		g_ptr_array_add(regexes, regex);
	}
	return g_steal_pointer(&regexes);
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
