#include "preload/host/runtimes/eventpipe_setup.h"

#include <sys/resource.h>

#include "format/dotnet/clr_events.h"
#include "preload/host/libc/env.h"
#include "preload/sampler/main/sampler.h"
#include "preload/sampler/runtimes/code_file_search.h"
#include "preload/signal_safe/pure/text.h"

#define PATH_START "/proc/self/task/"

enum { PATH, CONFIG, ENABLE };

/* Ours have the older prefix, so that whatever a user sets with the newer one overrides them. */
#define VARIABLE(name, value)                                                                      \
	{                                                                                          \
		"COMPlus_" name, "DOTNET_" name, value                                             \
	}

static const struct {
	const char *name, *newer_name, *value;
} variables[] = {
	[PATH] = VARIABLE("EventPipeOutputPath", NULL),
	[CONFIG] = VARIABLE("EventPipeConfig", NULL),
	[ENABLE] = VARIABLE("EnableEventPipe", "1"),
	VARIABLE("EventPipeOutputStreaming", "1"),
	VARIABLE("EventPipeRundown", "0"),
	VARIABLE("EventPipeEnableStackwalk", "0"),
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

unsigned pp_eventpipe_choose_kinds(void)
{
	const struct pp_settings *settings = &pp_process.settings;

	forget_inherited();
	for (size_t i = PATH; i <= ENABLE; i++)
		if (is_set(variables[i].name) || is_set(variables[i].newer_name))
			return 0;
	// The stream's length counts against this limit, and passing it would kill the host.
	if (!pp_runtime_is_wanted(PP_RUNTIME_CORECLR) || pp_limit(RLIMIT_FSIZE) != UINT64_MAX)
		return 0;
	return settings->events | (settings->async ? PP_EVENTS_TASKS : 0);
}

void pp_eventpipe_ask(unsigned kinds, int fd)
{
	struct pp_ipc_provider providers[PP_CLR_MOST_PROVIDERS];
	size_t count = pp_clr_providers(kinds, providers), length = 0;
	char path[64], config[PP_CLR_MOST_PROVIDERS * 80] = "";

	for (size_t i = 0; i < count; i++) {
		pp_format(config + length, sizeof(config) - length, "%s%s:%lx:%u", i ? "," : "",
			  providers[i].name, providers[i].keywords, providers[i].level);
		length = pp_text_bytes(config).size;
	}
	pp_format(path, sizeof(path), PATH_START "%u/fd/%u", pp_sampler_tid(), (unsigned)fd);
	// In this order, tracing is never enabled with the runtime's own defaults.
	for (size_t i = 0; i < PP_COUNT_OF(variables); i++) {
		const char *value = i == PATH ? path : i == CONFIG ? config : variables[i].value;

		if (!is_set(variables[i].name) && !pp_env_set(variables[i].name, value))
			return;
	}
}
