/* preprof gc: what garbage collection cost. */
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/gc_view.h"

enum { DEFAULT_ROWS = 20 };

static int run(int argc, char **argv)
{
	gboolean as_json = false, lists_all = false, has_details = false;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print everything as JSON", NULL },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &lists_all,
		  "List each collection, not only those with the longest pauses", NULL },
		{ "details", 0, 0, G_OPTION_ARG_NONE, &has_details,
		  "Add finalized and pinned objects, marking, heaps and allocation waits", NULL },
		{ 0 },
	};
	g_auto(pp_load_options) options = { .events_only = true };
	g_autoptr(GError) error = NULL;

	if (!pp_reading_parse(&pp_command_gc, entries, &options, &argc, &argv))
		return PP_EXIT_USAGE;
	if (options.filters.focus || options.filters.ignore || options.filters.states)
		pp_say("--focus, --ignore and --state choose samples, and have no effect on "
		       "collections");
	if (pp_filters_leave_frames_out(&options.filters))
		pp_say("collections have no frames to leave out");
	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);

	if (!profile)
		return pp_fail(error);
	g_autoptr(pp_gc_stats) stats = pp_gc_stats_create(profile);
	const struct pp_terminal terminal = pp_terminal_of(stdout);

	if (stats->processes == 0)
		pp_reading_say_no_events(profile, "collections");
	if (as_json)
		pp_json_print(pp_gc_json(profile, stats), stdout);
	else if (stats->processes > 0)
		pp_gc_print(profile, stats, lists_all ? 0 : DEFAULT_ROWS, &terminal);
	if (has_details && !as_json && stats->processes > 0)
		pp_gc_print_details(stats, lists_all ? 0 : DEFAULT_ROWS, &terminal);
	return PP_EXIT_OK;
}

const struct pp_command pp_command_gc = {
	.name = "gc",
	.arguments = "[INPUT...]",
	.summary = "Show garbage collections, their pauses and what was allocated",
	.examples = "  preprof gc\n"
		    "  preprof gc --all --from 2s --to 5s\n"
		    "  preprof gc --json trace.nettrace\n",
	.run = run,
};
