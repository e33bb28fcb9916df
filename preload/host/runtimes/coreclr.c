/*
 * .NET. Its launcher loads the runtime with dlopen, and can be any program, so every process gets
 * the variables. The runtime's jitdump goes into the run's folder, and stays there: `perf inject`
 * fails without a dump that `perf record` saw mapped. Context: the constructor.
 */
#include <string.h>

#include "preload/host/libc/env.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/runtimes.h"

/* Values are spelled as no user would, so that a child can tell ours from the user's. */
#define OUR_MODE "0002" /* a jitdump alone, which has ReadyToRun code too */
/* No stubs: logged in blocks they make the runtime's writing fail, and one by one they are slow. */
#define OUR_GRANULARITY "0004"
#define OUR_FOLDER_END "/./."

struct clr_knob {
	const char *name, *old_name;
};

static const struct clr_knob mode = { "DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled" };
static const struct clr_knob folder = { "DOTNET_PerfMapJitDumpPath", "COMPlus_PerfMapJitDumpPath" };
static const struct clr_knob granularity = { "DOTNET_PerfMapStubGranularity",
					     "COMPlus_PerfMapStubGranularity" };

static bool is_ours(const char *value, const char *mark)
{
	return value && strlen(value) >= strlen(mark) &&
	       strcmp(value + strlen(value) - strlen(mark), mark) == 0;
}

/* The user's value, or NULL. */
static const char *user_value(const struct clr_knob *knob, const char *mark)
{
	const char *value = pp_env_get(knob->name);

	if (!value || !*value || is_ours(value, mark))
		value = pp_env_get(knob->old_name);
	return value && *value ? value : NULL;
}

/* Have our `value` there, or with NULL none of ours. */
static void offer(const struct clr_knob *knob, const char *mark, const char *value)
{
	const char *present = pp_env_get(knob->name);

	if (value && (!present || strcmp(present, value) != 0))
		pp_env_set(knob->name, value);
	else if (!value && is_ours(present, mark))
		pp_env_unset(knob->name);
}

static void start(void)
{
	enum { OFF, BOTH, DUMP, MAP }; /* the values of PerfMapEnabled */
	// The host may write over its environment, as for a process title.
	static char users_copy[PATH_MAX];
	const char *users_mode = user_value(&mode, OUR_MODE),
		   *users_folder = user_value(&folder, OUR_FOLDER_END);
	const char *digits = users_mode;
	uint64_t kind = users_mode ? pp_take_number(&digits, 16) : DUMP;
	char our_folder[PATH_MAX];

	if (!pp_runtime_is_wanted(PP_RUNTIME_CORECLR) || (!users_mode && !pp_runtime_may_write()) ||
	    !pp_format(our_folder, sizeof(our_folder), "%s" OUR_FOLDER_END, pp_process.run_folder))
		kind = OFF;
	bool has_dump = kind == BOTH || kind == DUMP;

	offer(&mode, OUR_MODE, kind && !users_mode ? OUR_MODE : NULL);
	offer(&folder, OUR_FOLDER_END, kind && !users_mode && !users_folder ? our_folder : NULL);
	offer(&granularity, OUR_GRANULARITY,
	      has_dump && !user_value(&granularity, OUR_GRANULARITY) ? OUR_GRANULARITY : NULL);
	if (!has_dump && kind != MAP)
		return;
	const char *place = users_mode ? PP_PERF_MAP_FOLDER : pp_process.run_folder;

	if (users_folder) {
		bool is_relative = *users_folder != '/';

		pp_format(users_copy, sizeof(users_copy), "%s%s%s",
			  is_relative ? pp_process.folder : "", is_relative ? "/" : "",
			  users_folder);
		place = users_copy;
	}
	pp_runtimes.expected[PP_RUNTIME_CORECLR] = (struct pp_expected_file){
		.name = { .folder = place, .is_dump = has_dump },
		.is_temporary = users_folder && !users_mode,
	};
}

const struct pp_component pp_component_coreclr = { .start = start };
