#include "cli/base/reading.h"

#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/load.h"
#include "analyze/passes/filter.h"
#include "analyze/passes/measures.h"
#include "analyze/passes/pipeline.h"
#include "analyze/store/keep.h"
#include "output/base/text.h"

static bool check_folder(const char *option, const char *path)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return true;
	pp_say("%s: %s is not a folder", option, path);
	return false;
}

bool pp_reading_check_options(const struct pp_load_options *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(pp_filter) filter = pp_filter_create(&options->filters, &error);

	if (!filter) {
		pp_fail(error);
		return false;
	}
	for (char **folder = options->symbol_folders; folder && *folder; folder++)
		if (!check_folder("--symbols", *folder))
			return false;
	return !options->sysroot || check_folder("--sysroot", options->sysroot);
}

/* GLib hands over a file name as it is, but would refuse a string that is not valid UTF-8. */
static const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;

void pp_reading_add_frame_options(GOptionContext *context, struct pp_load_options *options)
{
	struct pp_filters *filters = &options->filters;
	const GOptionEntry entries[] = {
		{ "only-module", 0, 0, many, &filters->only_modules,
		  "Only frames of this program or library; the rest count for callers", "REGEX" },
		{ "only-managed", 0, 0, G_OPTION_ARG_NONE, &filters->only_managed,
		  "Only frames of managed code, such as Java, JavaScript or Python", NULL },
		{ "hide", 0, 0, many, &filters->hide, "No frames of functions that match",
		  "REGEX" },
		{ "no-inline", 0, 0, G_OPTION_ARG_NONE, &filters->no_inline,
		  "No frames of inlined functions", NULL },
		{ "show-hidden", 0, 0, G_OPTION_ARG_NONE, &options->show_hidden,
		  "Keep the plumbing frames of runtimes and of preprof", NULL },
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

/* `filters` is NULL for a command that takes none. */
static bool parse(const struct pp_command *command, const GOptionEntry *entries,
		  const GOptionEntry *filters, struct pp_load_options *options, int *argc,
		  char ***argv)
{
	const GOptionEntry places[] = {
		{ "all-runs", 0, 0, G_OPTION_ARG_NONE, &options->all_runs,
		  "Merge an output folder's runs; else the newest is read", NULL },
		{ "symbols", 0, 0, many, &options->symbol_folders,
		  "Also look for binaries and debug files here", "DIR" },
		{ "sysroot", 0, 0, one, &options->sysroot,
		  "Look for every recorded path under here first", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = pp_command_options(command, entries);

	if (filters) {
		g_option_context_add_main_entries(context, filters, NULL);
		pp_reading_add_frame_options(context, options);
	}
	g_option_context_add_main_entries(context, places, NULL);
	return pp_command_parse(context, argc, argv) && pp_reading_check_options(options);
}

bool pp_reading_parse(const struct pp_command *command, const GOptionEntry *entries,
		      struct pp_load_options *options, int *argc, char ***argv)
{
	struct pp_filters *filters = &options->filters;
	const GOptionEntry shared[] = {
		{ "pid", 0, 0, many, &filters->pids, "Only these processes", "PID,..." },
		{ "command", 0, 0, many, &filters->commands,
		  "Only processes whose command line matches", "REGEX" },
		{ "thread", 0, 0, many, &filters->threads,
		  "Only this thread; a name may have * and ?", "NAME|TID" },
		{ "from", 0, 0, one, &filters->from,
		  "Start at 2.5s, -10s (before the end) or 14:03:20", "TIME" },
		{ "to", 0, 0, one, &filters->to, "End at this time", "TIME" },
		{ "focus", 0, 0, many, &filters->focus, "Only stacks with a function that matches",
		  "REGEX" },
		{ "ignore", 0, 0, many, &filters->ignore, "No stacks with a function that matches",
		  "REGEX" },
		{ "state", 0, 0, many, &filters->states,
		  "Only running, user, kernel, runnable, blocked, managed, external or trapped",
		  "STATE" },
		{ "trap", 0, 0, many, &options->trap_functions,
		  "Count time under this function as trapped; it may have * and ?", "FUNCTION" },
		{ "group-by", 0, 0, one, &filters->group_by, "Add a root frame: process or thread",
		  "KIND" },
		{ "physical", 0, 0, G_OPTION_ARG_NONE, &options->physical,
		  "Do not stitch awaiting callers onto async stacks", NULL },
		G_OPTION_ENTRY_NULL,
	};

	return parse(command, entries, shared, options, argc, argv);
}

bool pp_reading_parse_measured(const struct pp_command *command, const GOptionEntry *entries,
			       struct pp_load_options *options, int *argc, char ***argv)
{
	g_autofree char *name = NULL, *choices = pp_measure_names("|");
	const GOptionEntry measure = {
		"measure", 0, 0, one, &name, "What to weigh stacks by; time is the default", choices
	};
	g_autoptr(GArray) all = g_array_new(true, false, sizeof(GOptionEntry));

	for (; entries->long_name; entries++)
		g_array_append_vals(all, entries, 1);
	g_array_append_val(all, measure);
	if (!pp_reading_parse(command, (void *)all->data, options, argc, argv))
		return false;
	if (!name || (options->measure = pp_measure_find(g_strstrip(name))))
		return true;
	g_autofree char *names = pp_measure_names(", ");

	pp_fail_usage("--measure: '%s' is not one of %s", name, names);
	return false;
}

bool pp_reading_parse_unfiltered(const struct pp_command *command, const GOptionEntry *entries,
				 struct pp_load_options *options, int *argc, char ***argv)
{
	return parse(command, entries, NULL, options, argc, argv);
}

void pp_reading_clear(struct pp_load_options *options)
{
	struct pp_filters *filters = &options->filters;

	g_strfreev(filters->pids);
	g_strfreev(filters->commands);
	g_strfreev(filters->threads);
	g_strfreev(filters->states);
	g_strfreev(filters->focus);
	g_strfreev(filters->ignore);
	g_strfreev(filters->only_modules);
	g_strfreev(filters->hide);
	g_free(filters->from);
	g_free(filters->to);
	g_free(filters->group_by);
	g_strfreev(options->symbol_folders);
	g_free(options->sysroot);
	g_strfreev(options->trap_functions);
	*options = (struct pp_load_options){ 0 };
}

/* Work that is over within a moment shows no progress. */
enum { QUIET_US = 300000, REDRAW_US = 100000 };
static gint64 started_us, drawn_us;

static void show_progress(const char *step, uint64_t done, uint64_t total)
{
	gint64 now_us = g_get_monotonic_time();

	/* A step of unknown length may be long and will not call again, so it is always drawn. */
	if (total > 0 && (now_us - started_us < QUIET_US || now_us - drawn_us < REDRAW_US))
		return;
	g_autofree char *line =
		total > 0 ? g_strdup_printf("preprof: %s, %.0f%%", step,
					    100.0 * (double)MIN(done, total) / (double)total)
			  : g_strdup_printf("preprof: %s", step);
	g_autofree char *clean = pp_text_clean(line);
	g_autofree char *fitted = pp_text_shorten(clean, pp_terminal_of(stderr).width - 1);

	fprintf(stderr, "\r%s\033[K", fitted);
	drawn_us = now_us;
}

pp_progress *pp_reading_progress(void)
{
	started_us = g_get_monotonic_time();
	drawn_us = 0;
	return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 ? show_progress
										 : NULL;
}

void pp_reading_end_progress(void)
{
	if (drawn_us)
		fputs("\r\033[K", stderr);
}

/* The list is limited, since a full disk gives a warning for every process of a build. */
static void say_warnings(const GPtrArray *warnings)
{
	enum { MAX_WARNINGS = 8 };
	size_t shown = MIN(warnings->len, MAX_WARNINGS);

	for (size_t i = 0; i < shown; i++)
		pp_say("%s", (const char *)warnings->pdata[i]);
	if (shown < warnings->len)
		pp_say("and %s; `preprof info --json` has them all",
		       pp_plural(warnings->len - shown, "more warning", "more warnings").text);
}

bool pp_reading_check_output(const struct pp_profile *profile, char *const *inputs,
			     const char *path)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	struct stat output, input;

	if (stat(path, &output) != 0)
		return true;
	g_ptr_array_extend(all, profile->recording->files, NULL, NULL);
	for (; *inputs; inputs++)
		g_ptr_array_add(all, *inputs);
	for (size_t i = 0; i < all->len; i++) {
		if (stat(all->pdata[i], &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino) {
			pp_fail_usage("%s is an input; name another file with -o", path);
			return false;
		}
	}
	return true;
}

void pp_reading_say_no_events(const struct pp_profile *profile, const char *events)
{
	enum {
		REPORTERS =
			1U << PP_RUNTIME_CORECLR | 1U << PP_RUNTIME_MONO | 1U << PP_RUNTIME_HOTSPOT
	};
	const GPtrArray *images = profile->recording->images;
	const char *cause = "only .NET, Mono, HotSpot and users of preprof.h report them";

	for (size_t i = 0; i < images->len; i++) {
		const struct pp_image *image = images->pdata[i];

		if (!(image->runtimes & REPORTERS))
			continue;
		if (profile->is_filtered)
			cause = "the filters may have left them out";
		else if (image->was_paused)
			cause = "recording was paused, and a capture has its own file";
		else
			cause = "there were none, or --gc-events or --runtimes left them out";
	}
	pp_say("no runtime reported %s: %s", events, cause);
}

/* Takes `recording`, which may be NULL after an error. */
static struct pp_profile *build(struct pp_recording *recording,
				const struct pp_load_options *options, GError **error)
{
	/* Whatever keeps this from working, the names can still be read today. */
	if (recording)
		pp_keep_binaries(recording, options->sysroot, NULL);
	struct pp_profile *profile = recording ? pp_profile_build(recording, options, error) : NULL;

	pp_reading_end_progress();
	if (profile)
		say_warnings(recording->warnings);
	return profile;
}

struct pp_profile *pp_reading_load(char *const *inputs, const struct pp_load_options *options,
				   GError **error)
{
	struct pp_load_options own = *options;

	own.progress = pp_reading_progress();
	return build(pp_recording_load((const char *const *)inputs, &own, error), &own, error);
}

struct pp_profile *pp_reading_derive(const struct pp_profile *first,
				     const struct pp_load_options *options, GError **error)
{
	const GPtrArray *warnings = first->recording->warnings;
	size_t said = warnings->len;
	struct pp_load_options own = *options;

	own.progress = pp_reading_progress();
	struct pp_profile *profile = pp_profile_derive(first, &own, error);

	pp_reading_end_progress();
	for (; said < warnings->len; said++)
		pp_say("%s", (const char *)warnings->pdata[said]);
	return profile;
}

bool pp_reading_load_archive(const char *path, size_t newest, const struct pp_load_options *options,
			     GPtrArray *profiles, GError **error)
{
	struct pp_load_options own = *options;

	own.progress = pp_reading_progress();
	g_autoptr(GPtrArray) runs = pp_archive_list_runs(path, &own, error);
	bool is_loaded = runs != NULL;

	for (size_t i = 0; runs && i < runs->len; i++) {
		g_autoptr(pp_recording) recording = runs->pdata[i];

		if (!is_loaded || runs->len - i > newest)
			continue;
		struct pp_profile *profile =
			pp_recording_read_files(recording, &own, error)
				? build(g_steal_pointer(&recording), &own, error)
				: NULL;

		is_loaded = profile != NULL;
		if (profile)
			g_ptr_array_add(profiles, profile);
	}
	pp_reading_end_progress();
	return is_loaded;
}
