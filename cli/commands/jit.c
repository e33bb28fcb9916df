/* preprof jit: what a runtime compiled, and how long that took. */
#include "analyze/passes/filter.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/jit_view.h"

enum { DEFAULT_ROWS = 20 };

static bool is_kept_by(const char *name, const void *filter)
{
	return pp_filter_keeps_name(filter, name);
}

static int run(int argc, char **argv)
{
	gboolean as_json = false, lists_all = false, lists_inlining = false;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print everything as JSON", NULL },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &lists_all,
		  "List each method, not only the slowest to compile", NULL },
		{ "inlining", 0, 0, G_OPTION_ARG_NONE, &lists_inlining,
		  "List each inlining decision, with its reason", NULL },
		{ 0 },
	};
	g_auto(pp_load_options) options = { .events_only = true };
	g_autoptr(GError) error = NULL;

	if (!pp_reading_parse(&pp_command_jit, entries, &options, &argc, &argv))
		return PP_EXIT_USAGE;
	if (pp_filters_leave_frames_out(&options.filters))
		pp_say("compilations have no frames to leave out; --focus and --ignore choose "
		       "methods");
	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);
	g_autoptr(pp_filter) filter = profile ? pp_filter_create(&options.filters, &error) : NULL;

	if (!filter)
		return pp_fail(error);
	g_autoptr(pp_jit_stats) stats = pp_jit_stats_create(profile, is_kept_by, filter);
	const struct pp_terminal terminal = pp_terminal_of(stdout);

	if (stats->processes == 0)
		pp_reading_say_no_events(profile, "compilations");
	if (as_json)
		pp_json_print(pp_jit_json(profile, stats), stdout);
	else if (lists_inlining && stats->inlinings->len > 0)
		pp_jit_print_inlining(stats, &terminal);
	else if (stats->processes > 0)
		pp_jit_print(profile, stats, lists_all ? 0 : DEFAULT_ROWS, &terminal);
	return PP_EXIT_OK;
}

const struct pp_command pp_command_jit = {
	.name = "jit",
	.arguments = "[INPUT...]",
	.summary = "Show what a runtime compiled, and how long that took",
	.examples = "  preprof jit\n"
		    "  preprof jit --inlining --focus 'Parser\\.'\n"
		    "  preprof jit --json trace.nettrace\n",
	.run = run,
};
