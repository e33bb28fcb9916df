/* preprof top: a live table of the functions and threads of running processes, or of a program. */
#include "cli/attach/target.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "cli/top/session.h"

/* The options, as they were typed. */
typedef struct top_texts {
	char *pids, *rate, *mode, *window, *interval, *count, *sort;
} top_texts;

static void texts_clear(struct top_texts *texts)
{
	char *all[] = { texts->pids,	 texts->rate,  texts->mode, texts->window,
			texts->interval, texts->count, texts->sort };

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		g_free(all[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(top_texts, texts_clear)

static bool refuse(const char *option, const char *text, const char *expected)
{
	pp_fail_usage("%s is '%s'; it must be %s", option, text, expected);
	return false;
}

static bool parse_setting(struct pp_settings *settings, const char *variable, const char *option,
			  const char *text)
{
	const char *value = text ?: g_getenv(variable) ?: "";
	const char *expected = pp_settings_set(settings, variable, value);

	return !expected || refuse(text ? option : variable, value, expected);
}

static bool parse_duration(const char *option, const char *text, uint64_t *ns_ret)
{
	const uint64_t least_ns = 100000000, most_ns = UINT64_C(600000000000);

	return (pp_settings_duration(text, ns_ret) && *ns_ret >= least_ns && *ns_ret <= most_ns) ||
	       refuse(option, text, "a duration from 100ms to 10m");
}

static bool parse_order(const char *text, enum pp_top_order *order_ret)
{
	static const char *const names[] = {
		[PP_TOP_BY_SELF] = "self", [PP_TOP_BY_TOTAL] = "total", [PP_TOP_BY_NAME] = "name"
	};

	for (*order_ret = 0; *order_ret < G_N_ELEMENTS(names); ++*order_ret)
		if (g_ascii_strcasecmp(text, names[*order_ret]) == 0)
			return true;
	return refuse("--sort", text, "self, total or name");
}

static bool parse_values(const struct top_texts *texts, struct pp_top_options *options)
{
	struct pp_settings *settings = &options->subject.settings;

	*settings = pp_settings_default();
	return parse_setting(settings, "PREPROF_RATE", "-F", texts->rate) &&
	       parse_setting(settings, "PREPROF_MODE", "--mode", texts->mode) &&
	       parse_duration("--window", texts->window ?: "10s", &options->window_ns) &&
	       parse_duration("--interval", texts->interval ?: "1s", &options->interval_ns) &&
	       parse_order(texts->sort ?: "self", &options->order) &&
	       (!texts->count ||
		g_ascii_string_to_unsigned(texts->count, 10, 1, UINT32_MAX, &options->refreshes,
					   NULL) ||
		refuse("-n", texts->count, "a whole number above 0"));
}

static bool parse_words(struct top_texts *texts, struct pp_load_options *load, int *argc,
			char ***argv)
{
	const GOptionArg text = G_OPTION_ARG_FILENAME;
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, text, &texts->pids, "Watch these processes and their descendants",
		  "PID" },
		{ "rate", 'F', 0, text, &texts->rate, "Samples a second per thread (997)", "HZ" },
		{ "mode", 0, 0, text, &texts->mode, "Sample CPU time, or waits as well (cpu)",
		  "cpu|wall" },
		{ "window", 0, 0, text, &texts->window, "How far back the tables reach (10s)",
		  "DURATION" },
		{ "interval", 0, 0, text, &texts->interval, "How often they are renewed (1s)",
		  "DURATION" },
		{ "count", 'n', 0, text, &texts->count, "Quit after this many of them", "N" },
		{ "sort", 0, 0, text, &texts->sort, "The order of the functions (self)",
		  "self|total|name" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &load->symbol_folders,
		  "Also look for binaries and debug files here", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = pp_command_options(&pp_command_top, entries);

	pp_reading_add_frame_options(context, load);
	// The first word that is no option is the program, and the rest is its.
	g_option_context_set_strict_posix(context, true);
	return pp_command_parse(context, argc, argv) && pp_reading_check_options(load);
}

static int run(int argc, char **argv)
{
	g_auto(pp_load_options) load = { 0 };
	g_auto(top_texts) texts = { 0 };
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GError) error = NULL;
	struct pp_top_options options = { .subject.pids = pids, .load = &load };

	if (!parse_words(&texts, &load, &argc, &argv) || !parse_values(&texts, &options))
		return PP_EXIT_USAGE;
	if ((argc > 1) == (texts.pids != NULL))
		return pp_fail_usage(
			"top needs either -p PID or a program, as in `preprof top -- ./app`");
	if (texts.pids && !pp_targets_parse(texts.pids, pids, &error))
		return pp_fail(error);
	for (size_t i = 0; i < pids->len && !load.sysroot; i++)
		load.sysroot = pp_target_sysroot(g_array_index(pids, pid_t, i));
	options.subject.program = texts.pids ? NULL : argv + 1;
	return pp_top_run(&options);
}

const struct pp_command pp_command_top = {
	.name = "top",
	.arguments = "-p PID | [--] PROGRAM [ARGUMENT...]",
	.summary = "Show a live table of the functions and threads of a process or a program",
	.examples = "  preprof top -p 4242\n"
		    "  preprof top --mode wall -F 99 -- ./server\n"
		    "  preprof top -p 4242 -n 1 --interval 5s >busiest.txt\n",
	.run = run,
};
