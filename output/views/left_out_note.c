#include "output/views/left_out_note.h"

#include "analyze/base/units.h"

static void append_patterns(GString *text, const char *option, char *const *patterns)
{
	for (; patterns && *patterns; patterns++)
		g_string_append_printf(text, " %s '%s'", option, *patterns);
}

char *pp_describe_left_out(const struct pp_profile *profile, bool with_shares)
{
	const struct pp_filters *given = &profile->options.filters;
	const struct pp_left_out *left_out = &profile->left_out;

	if (!pp_filters_leave_frames_out(given))
		return NULL;
	GString *text = g_string_new("Frames are left out by");

	append_patterns(text, "--only-module", given->only_modules);
	g_string_append(text, given->only_managed ? " --only-managed" : "");
	append_patterns(text, "--hide", given->hide);
	g_string_append(text, given->no_inline ? " --no-inline" : "");
	if (with_shares && left_out->all_weight > 0)
		g_string_append_printf(
			text, ": %s of the %s has moved to the nearest caller that stays",
			pp_format_percent(left_out->moved_weight, left_out->all_weight).text,
			pp_unit_words(profile->kind.unit)->quantity);
	if (with_shares && left_out->bare_weight > 0)
		g_string_append_printf(
			text, ", and %s, which has none, to " PP_LEFT_OUT_LABEL,
			pp_format_percent(left_out->bare_weight, left_out->all_weight).text);
	return g_string_free(g_string_append_c(text, '.'), false);
}
