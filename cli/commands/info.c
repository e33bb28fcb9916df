/* `preprof info`: what a recording holds, and how far it can be trusted. */
#include "analyze/passes/measures.h"
#include "analyze/passes/pipeline.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/head.h"
#include "output/views/view.h"

enum { MAX_PROCESSES = 10 };

static int run_info(int argc, char **argv)
{
	gboolean as_json = false;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(pp_load_options) options = { .functions_only = true,
					    .frees_raw = true,
					    .all_measures = true };
	g_autoptr(GError) error = NULL;

	if (!pp_reading_parse(&pp_command_info, entries, &options, &argc, &argv))
		return PP_EXIT_USAGE;
	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);

	if (!profile)
		return pp_fail(error);
	g_autoptr(pp_profile) heap = pp_profile_for_measure(profile, &pp_measure_allocated);
	g_autoptr(pp_health) health = pp_health_create(profile);
	struct pp_view_request request = { .profile = profile,
					   .health = health,
					   .limit = SIZE_MAX };

	pp_reading_end_progress();
	if (as_json) {
		json_t *info = pp_info_json(profile, health, heap);

		pp_view_processes.add_json(&request, info);
		pp_json_print(info, stdout);
		return PP_EXIT_OK;
	}
	struct pp_terminal terminal = pp_terminal_of(stdout);

	pp_print_info(profile, health, heap, &terminal);
	if (health->processes <= MAX_PROCESSES)
		pp_view_processes.print(&request, &terminal);
	else
		pp_print_wrapped(&terminal, "Processes ",
				 "`preprof report --processes` lists them");
	return PP_EXIT_OK;
}

const struct pp_command pp_command_info = {
	.name = "info",
	.arguments = "[INPUT...]",
	.summary = "Say what a recording holds, and what was lost or cut",
	.examples = "  preprof info                         the newest run in preprof.data\n"
		    "  preprof info --json | jq .complete   for scripts\n",
	.run = run_info,
};
