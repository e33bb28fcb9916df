#include "cli/base/command.h"

#include <math.h>
#include <stdlib.h>

#include "output/base/text.h"

GOptionContext *pp_command_options(const struct pp_command *command, const GOptionEntry *entries)
{
	GOptionContext *context = g_option_context_new(command->arguments);
	g_autofree char *name = g_strconcat("preprof ", command->name, NULL);
	g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
	g_autofree char *examples = g_strchomp(g_strconcat("Examples:\n", command->examples, NULL));

	g_set_prgname(name);
	summary[0] = g_ascii_toupper(summary[0]);
	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, examples);
	if (entries)
		g_option_context_add_main_entries(context, entries, NULL);
	return context;
}

bool pp_command_parse(GOptionContext *context, int *argc, char ***argv)
{
	g_autoptr(GError) error = NULL;

	if (!g_option_context_parse(context, argc, argv, &error)) {
		error->message[0] = g_ascii_tolower(error->message[0]);
		pp_fail_usage("%s", error->message);
		return false;
	}
	/* GLib leaves the "--" in if a word after it looks like an option. */
	char **words = *argv;
	bool is_after = false, has_option = false;
	int dashes = 0;

	for (int i = 1; i < *argc; i++) {
		has_option |= is_after && words[i][0] == '-';
		if (!is_after && g_str_equal(words[i], "--")) {
			is_after = true;
			dashes = i;
		}
	}
	if (has_option)
		for (--*argc; dashes < *argc; dashes++)
			words[dashes] = words[dashes + 1];
	words[*argc] = NULL;
	return true;
}

G_GNUC_PRINTF(1, 0) static void say(const char *format, va_list arguments, const char *ending)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *clean = pp_text_clean(text);

	fprintf(stderr, "preprof: %s%s\n", clean, ending);
}

void pp_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments, "");
	va_end(arguments);
}

int pp_fail_usage(const char *format, ...)
{
	g_autofree char *hint = g_strdup_printf(" (see `%s --help`)", g_get_prgname() ?: "preprof");
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments, hint);
	va_end(arguments);
	return PP_EXIT_USAGE;
}

int pp_fail(const GError *error)
{
	pp_say("%s", error->message);
	return error->domain == G_OPTION_ERROR ? PP_EXIT_USAGE : PP_EXIT_FAILED;
}

bool pp_parse_percent(char *text, double *percent)
{
	char *end;

	*percent = g_ascii_strtod(g_strdelimit(g_strstrip(text), ",", '.'), &end);
	return end != text && isfinite(*percent) && *percent >= 0 &&
	       g_regex_match_simple("^\\s*%?$", end, G_REGEX_RAW, 0);
}
