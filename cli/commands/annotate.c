/* `preprof annotate`: a function's source and instructions, with the weight of each. */
#include "analyze/input/inputs.h"
#include "analyze/stats/function_search.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/annotated_json.h"
#include "output/views/annotated_text.h"
#include "output/views/head.h"

enum { USUAL_LIMIT = 3, UNSET = INT_MIN };

struct annotate_options {
	gboolean is_whole, no_source, no_instructions, as_json;
	int limit;
	struct pp_source_options source;
};

static bool parse(struct annotate_options *given, struct pp_load_options *options, int *argc,
		  char ***argv)
{
	const GOptionArg flag = G_OPTION_ARG_NONE;
	const GOptionEntry entries[] = {
		{ "all", 0, 0, flag, &given->is_whole,
		  "Show every line and instruction, however light", NULL },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &given->limit,
		  "Show N of the functions that match (3); 0 for all", "N" },
		{ "no-source", 0, 0, flag, &given->no_source, "Show only the instructions", NULL },
		{ "no-instructions", 0, 0, flag, &given->no_instructions, "Show only the source",
		  NULL },
		PP_SOURCE_OPTION_ENTRIES(&given->source),
		{ "json", 0, 0, flag, &given->as_json, "Print JSON", NULL },
		G_OPTION_ENTRY_NULL,
	};

	return pp_reading_parse_measured(&pp_command_annotate, entries, options, argc, argv);
}

static int annotate(const struct annotate_options *given, const char *function, char *const *inputs,
		    const struct pp_load_options *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(pp_profile) profile = pp_reading_load(inputs, options, &error);
	g_autofree bool *is_chosen = profile ? pp_functions_named(profile, function, &error) : NULL;

	if (!is_chosen)
		return pp_fail(error);
	g_autoptr(pp_health) health = pp_health_create(profile);
	g_autoptr(pp_source_files) sources =
		given->no_source ? NULL : pp_source_files_create(profile, &given->source);
	g_autoptr(pp_lister) lister = given->no_instructions ? NULL : pp_lister_create(profile);
	int limit = given->limit != UNSET ? given->limit : given->as_json ? 0 : USUAL_LIMIT;
	const struct pp_annotate_request request = {
		.view = { .profile = profile,
			  .health = health,
			  .limit = limit > 0 ? (size_t)limit : SIZE_MAX },
		.is_chosen = is_chosen,
		.sources = sources,
		.lister = lister,
		.is_whole = given->is_whole || given->as_json,
	};

	if (given->as_json) {
		pp_annotated_print_json(&request, stdout);
	} else {
		struct pp_terminal terminal = pp_terminal_of(stdout);

		pp_print_head(profile, health, &terminal);
		pp_annotated_print(&request, &terminal);
	}
	return PP_EXIT_OK;
}

static int run_annotate(int argc, char **argv)
{
	struct annotate_options given = { .limit = UNSET };
	g_auto(pp_load_options) options = { .frees_raw = true };
	bool is_parsed = parse(&given, &options, &argc, &argv);
	G_GNUC_UNUSED g_auto(GStrv) folders = given.source.folders;
	g_autoptr(GError) error = NULL;

	if (!is_parsed)
		return PP_EXIT_USAGE;
	if (argc < 2)
		return pp_fail_usage("name a function; `preprof report` lists them");
	if (argc == 2 && g_file_test(argv[1], G_FILE_TEST_EXISTS) &&
	    !g_file_test(PP_DEFAULT_INPUT, G_FILE_TEST_EXISTS))
		return pp_fail_usage("name a function before '%s'", argv[1]);
	if (given.limit != UNSET && given.limit < 0)
		return pp_fail_usage("--limit: %d is not a number of functions", given.limit);
	if (given.no_source && given.no_instructions)
		return pp_fail_usage("--no-source and --no-instructions leave nothing to show");
	if (!pp_source_options_check(&given.source, &error))
		return pp_fail(error);
	return annotate(&given, argv[1], argv + 2, &options);
}

const struct pp_command pp_command_annotate = {
	.name = "annotate",
	.arguments = "FUNCTION [INPUT...]",
	.summary = "Show the time of each line and instruction of a function",
	.examples = "  preprof annotate parse                     its source and its instructions\n"
		    "  preprof annotate 'Vec::push' --thread io   in one thread\n"
		    "  preprof annotate load --measure allocated  which of its lines allocate\n"
		    "  preprof annotate App.work --source src     with the sources in src\n",
	.run = run_annotate,
};
