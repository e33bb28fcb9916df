/* `preprof report`: a profile as text or JSON, in one of several views. */
#include <unistd.h>

#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/head.h"
#include "output/views/view.h"

enum { USUAL_LIMIT = 30, UNSET = INT_MIN };

struct report_options {
	gboolean tree, lines, modules, threads, processes, as_json;
	char *function, *sort, *min_percent;
	int limit;
};

static void choices_clear(struct report_options *choices)
{
	g_free(choices->function);
	g_free(choices->sort);
	g_free(choices->min_percent);
}

typedef struct report_options report_options;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(report_options, choices_clear)

static bool parse(struct report_options *given, struct pp_load_options *options, int *argc,
		  char ***argv)
{
	const GOptionArg flag = G_OPTION_ARG_NONE, text = G_OPTION_ARG_FILENAME;
	const GOptionEntry entries[] = {
		{ "tree", 0, 0, flag, &given->tree, "Show the call tree", NULL },
		{ "callers", 0, 0, text, &given->function, "Show who calls it, and what it calls",
		  "FUNCTION" },
		{ "lines", 0, 0, flag, &given->lines, "Show time by source line", NULL },
		{ "modules", 0, 0, flag, &given->modules, "Show time by program and library",
		  NULL },
		{ "threads", 0, 0, flag, &given->threads, "Show time by thread", NULL },
		{ "processes", 0, 0, flag, &given->processes, "Show time by process", NULL },
		{ "json", 0, 0, flag, &given->as_json, "Print JSON", NULL },
		{ "sort", 0, 0, text, &given->sort, "Order by self (the default) or total time",
		  "KEY" },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &given->limit,
		  "Show N rows of a table; 0 for all", "N" },
		{ "min-percent", 0, 0, text, &given->min_percent,
		  "Leave lighter branches out of a tree (0.5)", "P" },
		G_OPTION_ENTRY_NULL,
	};

	return pp_reading_parse_measured(&pp_command_report, entries, options, argc, argv);
}

/* NULL if more than one is asked for. */
static const struct pp_report_view *choose_view(const struct report_options *given)
{
	const struct {
		bool is_given;
		const struct pp_report_view *view;
	} views[] = {
		{ given->tree, &pp_view_tree },	      { given->function, &pp_view_callers },
		{ given->lines, &pp_view_lines },     { given->modules, &pp_view_modules },
		{ given->threads, &pp_view_threads }, { given->processes, &pp_view_processes },
	};
	const struct pp_report_view *view = &pp_view_functions;

	for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
		if (views[i].is_given)
			view = view == &pp_view_functions ? views[i].view : NULL;
	return view;
}

/* Returns an exit status. JSON is whole unless it is asked not to be. */
static int make_request(const struct report_options *given, const struct pp_report_view *view,
			struct pp_view_request *request)
{
	bool is_whole = given->as_json || (view->is_list && !isatty(STDOUT_FILENO));

	*request = (struct pp_view_request){
		.function = given->function,
		.limit = is_whole ? SIZE_MAX : USUAL_LIMIT,
		.min_percent = given->as_json ? 0 : 0.5,
		.by_total = given->sort && g_ascii_strcasecmp(given->sort, "total") == 0,
	};
	if (given->sort && !request->by_total && g_ascii_strcasecmp(given->sort, "self") != 0)
		return pp_fail_usage("--sort: '%s' is neither self nor total", given->sort);
	if (given->min_percent && (!pp_parse_percent(given->min_percent, &request->min_percent) ||
				   request->min_percent > 100))
		return pp_fail_usage("--min-percent: '%s' is not from 0 to 100",
				     given->min_percent);
	if (given->limit != UNSET && given->limit < 0)
		return pp_fail_usage("--limit: %d is not a number of rows", given->limit);
	if (given->limit != UNSET)
		request->limit = given->limit > 0 ? (size_t)given->limit : SIZE_MAX;
	return PP_EXIT_OK;
}

static void print_report(const struct pp_report_view *view, const struct pp_view_request *request,
			 bool as_json)
{
	if (as_json) {
		json_t *report = pp_head_json(request->profile, request->health);

		view->add_json(request, report);
		pp_json_print(report, stdout);
		return;
	}
	struct pp_terminal terminal = pp_terminal_of(stdout);

	pp_print_head(request->profile, request->health, &terminal);
	view->print(request, &terminal);
}

static int run_report(int argc, char **argv)
{
	g_auto(report_options) given = { .limit = UNSET };
	g_auto(pp_load_options) options = { .frees_raw = true };
	g_autoptr(GError) error = NULL;
	struct pp_view_request request;

	if (!parse(&given, &options, &argc, &argv))
		return PP_EXIT_USAGE;
	const struct pp_report_view *view = choose_view(&given);

	if (!view)
		return pp_fail_usage("choose one of --tree, --callers, --lines, --modules, "
				     "--threads and --processes");
	if (make_request(&given, view, &request) != PP_EXIT_OK)
		return PP_EXIT_USAGE;
	options.functions_only = !view->needs_lines &&
				 !(view == &pp_view_functions && pp_options_weigh_heap(&options));
	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);

	if (!profile)
		return pp_fail(error);
	g_autoptr(pp_health) health = pp_health_create(profile);

	request.profile = profile;
	request.health = health;
	if (view->check && !view->check(&request, &error))
		return pp_fail(error);
	print_report(view, &request, given.as_json);
	return PP_EXIT_OK;
}

const struct pp_command pp_command_report = {
	.name = "report",
	.arguments = "[INPUT...]",
	.summary = "Show where the time went",
	.examples = "  preprof report                            the newest run in preprof.data\n"
		    "  preprof report --tree --thread worker     one thread's call tree\n"
		    "  preprof report --callers memcpy           who copies\n"
		    "  preprof report --only-module '^app$'      which of my functions the time is "
		    "under\n"
		    "  preprof report --measure live             what leaks, after record --heap\n"
		    "  preprof report --lines --focus parse      the hot lines under parse\n"
		    "  preprof report --processes                which step makes a build slow\n"
		    "  preprof report --from 2s --to 5s --json   three seconds, for a script\n",
	.run = run_report,
};
