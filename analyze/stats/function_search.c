#include "analyze/stats/function_search.h"

#include <string.h>

#include "analyze/stats/totals.h"

enum name_match { NO_MATCH, CONTAINS, HAS_PART, ENDS_WITH, EQUAL };

/* Brackets that do not pair up, as those of `operator<`, stay. */
static char *without_template_arguments(const char *name)
{
	g_autoptr(GArray) opened = g_array_new(false, false, sizeof(size_t));
	GString *text = g_string_new(NULL);

	for (const char *at = name; *at; at++) {
		if (*at == '>' && opened->len > 0) {
			g_string_truncate(text, g_array_index(opened, size_t, opened->len - 1));
			g_array_set_size(opened, opened->len - 1);
			continue;
		}
		if (*at == '<' && at > name && !strchr(".:", at[-1]))
			g_array_append_val(opened, text->len);
		g_string_append_c(text, *at);
	}
	return g_string_free(text, false);
}

char *pp_function_last_name(const char *name)
{
	g_autofree char *bare = without_template_arguments(name);
	// An anonymous function's name ends in its file, and Rust numbers its closures after a "#".
	const char *end = strstr(bare, " (") ?: bare + strlen(bare), *start = end;
	const char *separators = g_str_has_suffix(bare, "}") ? ":" : ":.#/\\";

	while (start > bare && !strchr(separators, start[-1]))
		start--;
	return g_strndup(start, end - start);
}

/* "parse" ends `json::parse` and `Json.parse`, and is a part of `parse<int>::run`. */
static enum name_match find_in_name(const char *name, const char *wanted)
{
	enum name_match best = strcasestr(name, wanted) ? CONTAINS : NO_MATCH;
	size_t length = strlen(wanted);

	for (const char *at = name; length > 0 && (at = strstr(at, wanted)); at++)
		if ((at == name || strchr(":.#\\ /", at[-1])) && strchr("(< ", at[length]))
			best = MAX(best, at[length] ? HAS_PART : ENDS_WITH);
	return best;
}

static enum name_match compare_name(const struct pp_function *function, const char *wanted)
{
	if (g_str_equal(function->name, wanted) || g_str_equal(function->plain_name, wanted))
		return EQUAL;
	g_autofree char *bare = without_template_arguments(function->plain_name);
	enum name_match whole = find_in_name(function->name, wanted);
	enum name_match in_bare = find_in_name(bare, wanted);

	return MAX(whole, in_bare);
}

/* `ns::f` for `static int *ns::f(char) const`. */
static char *name_in_declaration(const char *declaration)
{
	const char *end = strrchr(declaration, ')') ?: declaration + strlen(declaration);
	const char *start;
	int depth = 0;

	while (end > declaration && (depth += (*end == ')') - (*end == '(')) > 0)
		end--;
	while (end > declaration && end[-1] == ' ')
		end--;
	depth = 0;
	for (start = end; start > declaration; start--) {
		depth += (start[-1] == '>') - (start[-1] == '<');
		if (depth <= 0 && start < end && strchr(" *&", start[-1]))
			break;
	}
	return g_strndup(start, end - start);
}

/* Sets each function's entry in `matches`, and returns the best. */
static enum name_match match_all(const struct pp_profile *profile, const bool *has_samples,
				 const char *wanted, uint8_t *matches)
{
	enum name_match best = NO_MATCH;

	for (size_t i = 0; i < profile->functions->len; i++) {
		if (has_samples[i] && *wanted)
			matches[i] = compare_name(pp_profile_function(profile, i), wanted);
		best = MAX(best, matches[i]);
	}
	return best;
}

/* As `report --lines` names a line: the end of a file's path, a colon and a number. */
static enum name_match match_line(const struct pp_profile *profile, const bool *has_samples,
				  const char *wanted, uint8_t *matches)
{
	const char *colon = strrchr(wanted, ':');
	enum name_match best = NO_MATCH;
	uint64_t line;

	if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL))
		return NO_MATCH;
	g_autofree char *file = g_strndup(wanted, colon - wanted);

	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);

		if (frame->line == line && has_samples[frame->function] &&
		    find_in_name(frame->file, file) == ENDS_WITH)
			best = matches[frame->function] = EQUAL;
	}
	return best;
}

bool *pp_functions_named(const struct pp_profile *profile, const char *wanted, GError **error)
{
	g_autofree char *typed = g_strstrip(g_strdup(wanted));
	g_autofree char *demangled = pp_symbol_frame_name(typed);
	g_autofree char *with_type = g_strndup(typed, (strrchr(typed, '(') ?: typed) - typed);
	g_autofree char *declared = strchr(typed, '(') ? name_in_declaration(typed) : g_strdup("");
	const char *readings[] = { typed, demangled, with_type, declared };
	g_autofree uint8_t *matches = g_new0(uint8_t, profile->functions->len);
	g_autofree bool *has_samples = pp_functions_with_samples(profile);
	enum name_match best = NO_MATCH;

	for (size_t i = 0; i < G_N_ELEMENTS(readings) && best == NO_MATCH; i++)
		best = match_all(profile, has_samples, readings[i], matches);
	best = best ?: match_line(profile, has_samples, typed, matches);
	if (best == NO_MATCH) {
		g_set_error(error, PP_READ_ERROR, 0,
			    "no sample has a function like '%s'%s; `preprof report --limit 0` "
			    "lists them",
			    wanted, profile->left_out.kept_stacks ? " that is not left out" : "");
		return NULL;
	}
	bool *is_chosen = g_new(bool, profile->functions->len);

	for (size_t i = 0; i < profile->functions->len; i++)
		is_chosen[i] = matches[i] == best;
	return is_chosen;
}
