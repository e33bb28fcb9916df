/* preprof dump: the state and the stack of each thread of a running process, now. */
#include "cli/attach/snapshot.h"
#include "cli/attach/target.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/dump_view.h"

static int dump_process(const char *pid_text, struct pp_load_options *options, bool is_json)
{
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GError) error = NULL;

	if (!pp_targets_parse(pid_text, pids, &error))
		return pp_fail(error);
	if (pids->len != 1)
		return pp_fail_usage("dump takes one process at a time");
	pid_t pid = g_array_index(pids, pid_t, 0);

	options->sysroot = pp_target_sysroot(pid);

	g_autoptr(pp_dump) dump =
		pp_target_check(pid, &error) ? pp_snapshot_take(pid, options, &error) : NULL;
	struct pp_terminal terminal = pp_terminal_of(stdout);

	if (!dump)
		return pp_fail(error);
	if (is_json)
		pp_json_print(pp_dump_json(dump), stdout);
	else
		pp_dump_print(dump, &terminal);
	return PP_EXIT_OK;
}

static int run(int argc, char **argv)
{
	g_auto(pp_load_options) options = { 0 };
	g_autofree char *pid_text = NULL;
	gboolean is_json = false;
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME, &pid_text, "The process", "PID" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON", NULL },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.symbol_folders,
		  "Also look for binaries and debug files here", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = pp_command_options(&pp_command_dump, entries);

	pp_reading_add_frame_options(context, &options);
	if (!pp_command_parse(context, &argc, &argv) || !pp_reading_check_options(&options))
		return PP_EXIT_USAGE;
	if (argc > 1 || !pid_text)
		return pp_fail_usage("name the process with -p PID");
	return dump_process(pid_text, &options, is_json);
}

const struct pp_command pp_command_dump = {
	.name = "dump",
	.arguments = "-p PID",
	.summary = "Show the state and the stack of each thread of a running process",
	.examples = "  preprof dump -p 4242\n"
		    "  preprof dump -p $(pidof server) --json\n",
	.run = run,
};
