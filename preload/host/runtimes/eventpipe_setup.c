/*
 * The variables that make a .NET runtime stream its events, from its start, to the descriptor that
 * sampler/runtimes/eventpipe.c reads. Context: the constructor.
 */
#include <sys/resource.h>

#include "format/control/ipc.h"
#include "format/dotnet/clr_events.h"
#include "format/settings/settings.h"
#include "preload/host/libc/env.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/runtimes.h"
#include "preload/signal_safe/state/wake.h"

#define PATH_START "/proc/self/task/"

enum { PATH, CONFIG, ENABLE };

/* Ours have the older prefix, so that whatever a user sets with the newer one overrides them. */
#define NAMES(name) "COMPlus_" name, "DOTNET_" name

static const struct {
	const char *name, *newer_name, *value;
} variables[] = {
	[PATH] = { NAMES("EventPipeOutputPath"), NULL },
	[CONFIG] = { NAMES("EventPipeConfig"), NULL },
	[ENABLE] = { NAMES("EnableEventPipe"), "1" },
	{ NAMES("EventPipeOutputStreaming"), "1" },
	{ NAMES("EventPipeRundown"), "0" },
	{ NAMES("EventPipeEnableStackwalk"), "0" },
};

static bool is_set(const char *name)
{
	const char *value = pp_env_get(name);

	return value && *value;
}

/* What a profiled parent set must not pass for the user's. */
static void forget_inherited(void)
{
	if (!is_set(variables[PATH].name) ||
	    !pp_after(pp_env_get(variables[PATH].name), PATH_START))
		return;
	for (size_t i = 0; i < PP_COUNT_OF(variables); i++)
		pp_env_unset(variables[i].name);
}

/* Nothing is asked for if the user traces the runtime already. */
static void choose_kinds(void)
{
	const struct pp_settings *settings = &pp_process.settings;

	forget_inherited();
	for (size_t i = PATH; i <= ENABLE; i++)
		if (is_set(variables[i].name) || is_set(variables[i].newer_name))
			return;
	// The stream's length counts against this limit, and passing it would kill the host.
	if (!pp_runtime_is_wanted(PP_RUNTIME_CORECLR) || pp_limit(RLIMIT_FSIZE) != UINT64_MAX)
		return;
	pp_runtimes.eventpipe_kinds = settings->events | (settings->async ? PP_EVENTS_TASKS : 0);
}

static void ask_runtime(void)
{
	struct pp_ipc_provider providers[PP_CLR_MOST_PROVIDERS];
	size_t count = pp_clr_providers(pp_runtimes.eventpipe_kinds, providers), length = 0;
	char path[64], config[PP_CLR_MOST_PROVIDERS * 80] = "";

	if (pp_runtimes.eventpipe_fd == 0)
		return;
	for (size_t i = 0; i < count; i++) {
		pp_format(config + length, sizeof(config) - length, "%s%s:%lx:%u", i ? "," : "",
			  providers[i].name, providers[i].keywords, providers[i].level);
		length = pp_text_bytes(config).size;
	}
	pp_format(path, sizeof(path), PATH_START "%u/fd/%u", pp_sampler_tid,
		  (unsigned)pp_runtimes.eventpipe_fd);
	// In this order, tracing is never enabled with the runtime's own defaults.
	for (size_t i = 0; i < PP_COUNT_OF(variables); i++) {
		const char *value = i == PATH ? path : i == CONFIG ? config : variables[i].value;

		if (!is_set(variables[i].name) && !pp_env_set(variables[i].name, value))
			return;
	}
}

const struct pp_component pp_component_eventpipe_setup = { .start = choose_kinds,
							   .started = ask_runtime };
