/* preprof diff: which functions grew and which shrank between two sets of runs. */
#include <math.h>

#include "analyze/input/inputs.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/base/file.h"
#include "output/html/diff_page.h"
#include "output/views/diff_json.h"
#include "output/views/diff_text.h"
#include "output/views/diff_warnings.h"

enum { EXIT_GREW = 3, DEFAULT_LIMIT = 15 };

struct diff_options {
	char *page, *fail_above;
	gboolean json, normalize;
	int limit;
	double percent; /* --fail-above, or infinity */
};

static void clear_request(struct diff_options *request)
{
	g_free(request->page);
	g_free(request->fail_above);
}

/* Add the runs that one input stands for. */
static void add_runs(GPtrArray *runs, const char *input, bool all_runs)
{
	size_t count = runs->len;

	if (all_runs)
		g_ptr_array_extend_and_steal(runs, pp_input_runs(input));
	if (runs->len == count)
		g_ptr_array_add(runs, g_strdup(input));
}

/* The last two runs of an output folder. Returns how many are before, or 0 if there are no two. */
static size_t add_newest_runs(GPtrArray *runs, const char *folder)
{
	g_autoptr(GPtrArray) all = pp_input_runs(folder);

	if (all->len < 2) {
		pp_fail_usage("%s is not an output folder with two runs: name BEFORE and AFTER",
			      folder);
		return 0;
	}
	for (size_t i = all->len - 2; i < all->len; i++)
		g_ptr_array_add(runs, g_strdup(all->pdata[i]));
	pp_say("comparing %s with %s", (char *)runs->pdata[0], (char *)runs->pdata[1]);
	return 1;
}

/* Fill `runs` with paths. Returns how many of them are before, or 0 after saying what is wrong. */
static size_t list_runs(GPtrArray *runs, char **inputs, bool all_runs)
{
	size_t count = g_strv_length(inputs), before = 0, dividers = 0;

	if (count < 2)
		return add_newest_runs(runs, count ? inputs[0] : PP_DEFAULT_INPUT);
	for (size_t i = 0; i < count; i++) {
		bool divides = g_ascii_strcasecmp(inputs[i], "vs") == 0;

		if (!divides)
			add_runs(runs, inputs[i], all_runs);
		if (divides || (count == 2 && i == 0))
			before = runs->len;
		dividers += divides;
	}
	if (dividers != (count > 2) || before == 0 || before == runs->len) {
		pp_fail_usage("name BEFORE and AFTER, or the runs of each with `vs` between them");
		return 0;
	}
	return before;
}

static GPtrArray *load_runs(const GPtrArray *paths, const struct pp_load_options *options,
			    GError **error)
{
	g_autoptr(GPtrArray) profiles =
		g_ptr_array_new_with_free_func((GDestroyNotify)pp_profile_destroy);

	for (size_t i = 0; i < paths->len; i++) {
		struct pp_profile *profile =
			pp_reading_load((char *[]){ paths->pdata[i], NULL }, options, error);

		if (!profile)
			return NULL;
		g_ptr_array_add(profiles, profile);
	}
	return g_steal_pointer(&profiles);
}

struct diff_page_job {
	const struct pp_comparison *comparison;
	const GPtrArray *warnings;
};

static bool write_page(FILE *out, const void *data, G_GNUC_UNUSED GError **error)
{
	const struct diff_page_job *job = data;

	pp_diff_write_page(job->comparison, job->warnings, out);
	return true;
}

/*
 * What grew by more than `percent`, in words, or NULL. A function's self weight says the most, so
 * it is looked at first, then the whole program, then the functions' totals.
 */
static char *find_excess(const struct pp_comparison *comparison, double percent)
{
	const struct pp_function_change *functions = (const void *)comparison->functions->data;
	const struct pp_change *change = NULL;
	const char *name = NULL;
	enum pp_unit unit = comparison->kind.unit;

	for (size_t i = 0; i < comparison->functions->len && !name; i++)
		if (pp_comparison_exceeds(comparison, change = &functions[i].self, percent))
			name = functions[i].match.name;
	if (!name && pp_comparison_exceeds(comparison, change = &comparison->all, percent))
		name = "the program";
	for (size_t i = 0; i < comparison->functions->len && !name; i++)
		if (pp_comparison_exceeds(comparison, change = &functions[i].total, percent))
			name = functions[i].match.name;
	if (!name)
		return NULL;
	return g_strdup_printf(
		"%s grew by %s, which is more than %g%% of the %s before", name,
		pp_format_value(unit, llround(change->delta)).text, percent,
		pp_format_value(unit, llround(comparison->all.mean[PP_BEFORE])).text);
}

static int report(const struct pp_comparison *comparison, const struct diff_options *request)
{
	g_autofree char *excess = find_excess(comparison, request->percent);
	g_autoptr(GPtrArray) warnings = pp_diff_warnings(comparison);
	struct diff_page_job job = { comparison, warnings };
	struct pp_terminal terminal = pp_terminal_of(stdout);
	g_autoptr(GError) error = NULL;

	for (size_t i = 0; i < warnings->len; i++)
		pp_say("warning: %s", (const char *)warnings->pdata[i]);
	if (request->page && !pp_file_write(request->page, PP_SHARED, write_page, &job, &error))
		return pp_fail(error);
	if (request->json) {
		json_t *json = pp_diff_json(comparison, warnings);

		json_object_set_new(json, "failed", json_boolean(excess));
		pp_json_print(json, stdout);
	} else if (g_strcmp0(request->page, "-") != 0) {
		pp_diff_print(comparison, request->limit ? (size_t)request->limit : SIZE_MAX,
			      &terminal);
	}
	fflush(stdout);
	// A check in CI must not succeed because nothing was sampled.
	if (request->fail_above &&
	    !(comparison->samples[PP_BEFORE] && comparison->samples[PP_AFTER])) {
		pp_say("--fail-above cannot judge a side that has no samples");
		return PP_EXIT_FAILED;
	}
	if (excess)
		pp_say("%s", excess);
	return excess ? EXIT_GREW : PP_EXIT_OK;
}

static int check_request(struct diff_options *request)
{
	if (request->fail_above && !pp_parse_percent(request->fail_above, &request->percent))
		return pp_fail_usage("--fail-above takes a percentage such as 5, not `%s`",
				     request->fail_above);
	if (request->limit < 0)
		return pp_fail_usage("--limit cannot be negative; 0 shows everything");
	if (request->json && g_strcmp0(request->page, "-") == 0)
		return pp_fail_usage("--json and -o - would both write to the standard output");
	return PP_EXIT_OK;
}

static int run(int argc, char **argv)
{
	__attribute__((cleanup(clear_request))) struct diff_options request = {
		.limit = DEFAULT_LIMIT, .percent = INFINITY
	};
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &request.page,
		  "Also write a differential flame graph", "PAGE.html" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL },
		{ "fail-above", 0, 0, G_OPTION_ARG_FILENAME, &request.fail_above,
		  "Exit with 3 if anything grew by more than this much of the time before",
		  "PERCENT" },
		{ "normalize", 0, 0, G_OPTION_ARG_NONE, &request.normalize,
		  "Scale all runs to one length, to compare shares alone", NULL },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &request.limit,
		  "List at most N functions of each kind (15); 0 for all", "N" },
		{ 0 },
	};
	g_auto(pp_load_options) options = { .functions_only = true, .frees_raw = true };
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;

	if (!pp_reading_parse(&pp_command_diff, entries, &options, &argc, &argv) ||
	    check_request(&request) != PP_EXIT_OK)
		return PP_EXIT_USAGE;
	size_t runs_before = list_runs(paths, argv + 1, options.all_runs);

	if (runs_before == 0)
		return PP_EXIT_USAGE;
	g_autoptr(GPtrArray) profiles = load_runs(paths, &options, &error);

	if (!profiles)
		return pp_fail(error);
	for (size_t i = 0; request.page && i < profiles->len; i++)
		if (!pp_reading_check_output(profiles->pdata[i], argv + 1, request.page))
			return PP_EXIT_USAGE;
	g_autoptr(pp_comparison) comparison =
		pp_comparison_create(profiles, runs_before, request.normalize);

	return report(comparison, &request);
}

const struct pp_command pp_command_diff = {
	.name = "diff",
	.arguments = "BEFORE AFTER | BEFORE... vs AFTER... | [FOLDER]",
	.summary = "Say which functions grew and which shrank",
	.examples =
		"  preprof diff                              the last two runs in preprof.data\n"
		"  preprof diff -o diff.html old.data new.data\n"
		"  preprof diff --fail-above 5 old.data/* vs new.data/*\n",
	.run = run,
};
