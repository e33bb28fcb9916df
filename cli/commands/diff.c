/* preprof diff: which functions grew and which shrank between two sets of runs. */
#include "analyze/base/moment.h"
#include "analyze/diff/gate.h"
#include "analyze/input/archive.h"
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
	char *ranges[PP_SIDES]; /* --before and --after */
	gboolean json, normalize;
	int limit;
	double percent; /* --fail-above */
};

static void clear_request(struct diff_options *request)
{
	g_free(request->page);
	g_free(request->fail_above);
	g_free(request->ranges[PP_BEFORE]);
	g_free(request->ranges[PP_AFTER]);
}

/* The runs before, then those after. */
struct diff_runs {
	GPtrArray *profiles;
	size_t before;
	struct pp_load_options sides[PP_SIDES];
	const struct pp_load_options *options; /* of the side that is being loaded */
	bool has_ranges;
};

static bool load_run(struct diff_runs *runs, char *path, GError **error)
{
	struct pp_profile *profile =
		pp_reading_load((char *[]){ path, NULL }, runs->options, error);

	if (profile)
		g_ptr_array_add(runs->profiles, profile);
	return profile != NULL;
}

/* Add the runs that one input stands for. */
static bool load_input(struct diff_runs *runs, char *input, GError **error)
{
	if (pp_is_archive_file(input))
		return pp_reading_load_archive(input, SIZE_MAX, runs->options, runs->profiles,
					       error);
	g_autoptr(GPtrArray) all = runs->options->all_runs ? pp_input_runs(input) : NULL;

	if (!all || all->len == 0)
		return load_run(runs, input, error);
	for (size_t i = 0; i < all->len; i++)
		if (!load_run(runs, all->pdata[i], error))
			return false;
	return true;
}

/* The last two runs of an output folder or an archive. Returns an exit status. */
static int load_newest_runs(struct diff_runs *runs, const char *input)
{
	g_autoptr(GPtrArray) all = pp_input_runs(input);
	g_autoptr(GError) error = NULL;

	runs->before = 1;
	if (all->len >= 2) {
		char **newest = (char **)&all->pdata[all->len - 2];

		pp_say("comparing %s with %s", newest[0], newest[1]);
		if (!load_run(runs, newest[0], &error) || !load_run(runs, newest[1], &error))
			return pp_fail(error);
	} else if (pp_is_archive_file(input) &&
		   !pp_reading_load_archive(input, 2, runs->options, runs->profiles, &error)) {
		return pp_fail(error);
	}
	if (runs->profiles->len < 2)
		return pp_fail_usage("%s is not an output folder or an archive with two runs: name "
				     "BEFORE and AFTER",
				     input);
	return PP_EXIT_OK;
}

/* Two ranges of one run, which is read once. Returns an exit status. */
static int load_ranges(struct diff_runs *runs, char *input)
{
	g_autoptr(GError) error = NULL;

	runs->before = 1;
	runs->sides[PP_BEFORE].frees_raw = false;
	if (!load_run(runs, input, &error))
		return pp_fail(error);
	struct pp_profile *after =
		pp_reading_derive(runs->profiles->pdata[0], &runs->sides[PP_AFTER], &error);

	if (!after)
		return pp_fail(error);
	g_ptr_array_add(runs->profiles, after);
	return PP_EXIT_OK;
}

static bool is_divider(const char *word)
{
	return g_ascii_strcasecmp(word, "vs") == 0;
}

/* Returns an exit status. */
static int load_runs(struct diff_runs *runs, char **inputs)
{
	size_t count = g_strv_length(inputs), dividers = 0;
	g_autoptr(GError) error = NULL;
	char *only = count ? inputs[0] : (char[]){ PP_DEFAULT_INPUT };

	if (count < 2)
		return runs->has_ranges ? load_ranges(runs, only) : load_newest_runs(runs, only);
	for (size_t i = 0; i < count; i++)
		dividers += is_divider(inputs[i]);
	if (dividers != (count > 2) || is_divider(inputs[0]) || is_divider(inputs[count - 1]))
		return pp_fail_usage(
			"name BEFORE and AFTER, or the runs of each with `vs` between them");
	for (size_t i = 0; i < count; i++) {
		if (!is_divider(inputs[i]) && !load_input(runs, inputs[i], &error))
			return pp_fail(error);
		if (is_divider(inputs[i]) || (count == 2 && i == 0)) {
			runs->before = runs->profiles->len;
			runs->options = &runs->sides[PP_AFTER];
		}
	}
	return PP_EXIT_OK;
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

static int report(const struct pp_comparison *comparison, const struct diff_options *request)
{
	g_autofree char *reason = NULL;
	enum pp_verdict verdict = request->fail_above
					  ? pp_gate_judge(comparison, request->percent, &reason)
					  : PP_GATE_PASSED;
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

		json_object_set_new(json, "failed", json_boolean(verdict != PP_GATE_PASSED));
		json_object_set_new(json, "reason", reason ? pp_json_text(reason) : json_null());
		pp_json_print(json, stdout);
	} else if (g_strcmp0(request->page, "-") != 0) {
		pp_diff_print(comparison, request->limit ? (size_t)request->limit : SIZE_MAX,
			      &terminal);
	}
	fflush(stdout);
	if (verdict == PP_GATE_CANNOT_JUDGE) {
		pp_say("--fail-above cannot judge: %s", reason);
		return PP_EXIT_FAILED;
	}
	if (verdict == PP_GATE_GREW)
		pp_say("%s", reason);
	return verdict == PP_GATE_GREW ? EXIT_GREW : PP_EXIT_OK;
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

/* "FROM..TO", of which either may be left out; a single time is the end. It cuts `range` in two. */
static bool set_range(struct pp_filters *filters, const char *option, char *range)
{
	char *dots = strstr(range, "..");
	char *times[] = { dots ? range : strchr(range, '\0'), dots ? dots + 2 : range };
	uint64_t unused_ns;

	if (dots)
		*dots = '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		if (*g_strstrip(times[i]) && !pp_moment_parse(times[i], 0, 0, &unused_ns)) {
			pp_fail_usage(
				"%s: '%s' is not a time; a range is like 10s..20s, ..10s or -5s..",
				option, times[i]);
			return false;
		}
	}
	filters->from = *times[0] ? times[0] : NULL;
	filters->to = *times[1] ? times[1] : NULL;
	return true;
}

/* The sides borrow from `options` and `request`. */
static bool set_sides(struct diff_runs *runs, const struct pp_load_options *options,
		      struct diff_options *request)
{
	static const char *const names[PP_SIDES] = { "--before", "--after" };
	bool is_of_heap = pp_options_weigh_heap(options);

	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		struct pp_load_options *own = &runs->sides[side];

		*own = *options;
		// Who asked for a block is told by the frames' files too.
		own->ends_at_askers = is_of_heap && !options->show_hidden;
		own->functions_only = !own->ends_at_askers;
		runs->has_ranges |= request->ranges[side] != NULL;
		if (request->ranges[side] &&
		    !set_range(&own->filters, names[side], request->ranges[side]))
			return false;
	}
	runs->options = &runs->sides[PP_BEFORE];
	return true;
}

static int run(int argc, char **argv)
{
	__attribute__((
		cleanup(clear_request))) struct diff_options request = { .limit = DEFAULT_LIMIT };
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &request.page,
		  "Also write a differential flame graph", "PAGE.html" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Print JSON", NULL },
		{ "fail-above", 0, 0, G_OPTION_ARG_FILENAME, &request.fail_above,
		  "Exit with 3 if anything grew by more than this much of the total before",
		  "PERCENT" },
		{ "before", 0, 0, G_OPTION_ARG_FILENAME, &request.ranges[PP_BEFORE],
		  "That side's range of time, as ..10s; one INPUT is compared with itself",
		  "RANGE" },
		{ "after", 0, 0, G_OPTION_ARG_FILENAME, &request.ranges[PP_AFTER],
		  "Likewise, as 10s..20s or -5s..", "RANGE" },
		{ "normalize", 0, 0, G_OPTION_ARG_NONE, &request.normalize,
		  "Scale all runs to one length, to compare shares alone", NULL },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &request.limit,
		  "List at most N functions of each kind (15); 0 for all", "N" },
		{ 0 },
	};
	g_auto(pp_load_options) options = { .frees_raw = true };
	g_autoptr(GPtrArray) profiles =
		g_ptr_array_new_with_free_func((GDestroyNotify)pp_profile_destroy);
	struct diff_runs runs = { .profiles = profiles };

	if (!pp_reading_parse_measured(&pp_command_diff, entries, &options, &argc, &argv) ||
	    check_request(&request) != PP_EXIT_OK || !set_sides(&runs, &options, &request))
		return PP_EXIT_USAGE;
	int status = load_runs(&runs, argv + 1);

	if (status != PP_EXIT_OK)
		return status;
	for (size_t i = 0; request.page && i < profiles->len; i++)
		if (!pp_reading_check_output(profiles->pdata[i], argv + 1, request.page))
			return PP_EXIT_USAGE;
	g_autoptr(pp_comparison) comparison =
		pp_comparison_create(profiles, runs.before, request.normalize);

	return report(comparison, &request);
}

const struct pp_command pp_command_diff = {
	.name = "diff",
	.arguments = "BEFORE AFTER | BEFORE... vs AFTER... | [FOLDER]",
	.summary = "Say which functions grew and which shrank",
	.examples =
		"  preprof diff                              the last two runs in preprof.data\n"
		"  preprof diff -o diff.html old.data new.data\n"
		"  preprof diff --fail-above 5 old.data/* vs new.data/*\n"
		"  preprof diff --measure live --before 1m   what the heap gained after a minute\n",
	.run = run,
};
