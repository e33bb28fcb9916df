/* `preprof locks`: who waited for each lock, and what its holder was doing. */
#include "analyze/passes/measures.h"
#include "cli/base/reading.h"
#include "cli/commands/commands.h"
#include "output/views/head.h"
#include "output/views/locks_view.h"

enum { USUAL_LIMIT = 20, UNSET = INT_MIN };

static void print(const struct pp_profile *profile, int rows, bool as_json)
{
	g_autoptr(pp_health) health = pp_health_create(profile);
	size_t limit = rows > 0 ? (size_t)rows : rows == 0 || as_json ? SIZE_MAX : USUAL_LIMIT;

	if (as_json) {
		json_t *report = pp_head_json(profile, health);

		pp_locks_add_json(profile, limit, report);
		pp_json_print(report, stdout);
		return;
	}
	const struct pp_terminal terminal = pp_terminal_of(stdout);

	pp_print_head(profile, health, &terminal);
	pp_locks_print(profile, limit, &terminal);
}

static int run(int argc, char **argv)
{
	gboolean as_json = false;
	int rows = UNSET;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print everything as JSON", NULL },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &rows,
		  "Show N locks; 0 for all, with every waiter and holder", "N" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(pp_load_options) options = { .wants_locks = true, .frees_raw = true };
	g_autoptr(GError) error = NULL;

	if (!pp_reading_parse(&pp_command_locks, entries, &options, &argc, &argv))
		return PP_EXIT_USAGE;
	if (rows != UNSET && rows < 0)
		return pp_fail_usage("--limit: %d is not a number of rows", rows);
	if (options.filters.group_by)
		return pp_fail_usage("--group-by adds to stacks; use it with "
				     "`preprof report --measure contention`");
	g_autoptr(pp_profile) profile = pp_reading_load(argv + 1, &options, &error);

	if (!profile)
		return pp_fail(error);
	if (!pp_measure_is_in(&pp_measure_contention, profile->recording)) {
		g_set_error_literal(&error, PP_READ_ERROR, 0, pp_measure_contention.if_absent);
		return pp_fail(error);
	}
	print(profile, rows, as_json);
	return PP_EXIT_OK;
}

const struct pp_command pp_command_locks = {
	.name = "locks",
	.arguments = "[INPUT...]",
	.summary = "Show who waited for each lock, and what its holder was doing",
	.examples =
		"  preprof record --mode wall -- ./app\n"
		"  preprof locks\n"
		"  preprof locks --thread 'worker*' --from 2s   what kept those threads waiting\n"
		"  preprof report --measure contention --tree   the holders' whole stacks\n",
	.run = run,
};
