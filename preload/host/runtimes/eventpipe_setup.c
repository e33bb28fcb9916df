#include "preload/host/runtimes/eventpipe_setup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/control/ipc.h"
#include "format/dotnet/clr_events.h"
#include "format/settings/settings.h"
#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/host/runtimes/clr_knobs.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"
#include "preload/signal_safe/state/wake.h"

static unsigned wanted_kinds(void)
{
	return pp_process.settings.events | (pp_process.settings.async ? PP_EVENTS_TASKS : 0);
}

void pp_eventpipe_choose_kinds(void)
{
	// The stream's length counts against a limit on the size of files.
	if (pp_runtime_may_write())
		pp_runtimes.eventpipe_kinds = wanted_kinds();
}

/* Why the runtime cannot be asked, or NULL. */
static const char *obstacle(const char *path)
{
	struct stat status;

	if (pp_knob_of_user("EnableEventPipe") || pp_knob_of_user("EventPipeConfig") ||
	    pp_knob_of_user("EventPipeOutputPath"))
		return ".NET's events were not recorded, since the program has EventPipe settings "
		       "of its own";
	if (!pp_runtime_may_write())
		return ".NET's events were not recorded, since there is a limit on the size of "
		       "files";
	if (pp_runtimes.eventpipe_fd == 0 || pp_process.fork_depth > 0 ||
	    pp_sys(newfstatat, AT_FDCWD, path, &status, 0) < 0)
		return ".NET's events were not recorded, since this process cannot reach their "
		       "stream in /proc";
	return NULL;
}

void pp_eventpipe_lend_knobs(void)
{
	struct pp_ipc_provider providers[PP_CLR_MOST_PROVIDERS];
	size_t count = pp_clr_providers(wanted_kinds(), providers), length = 0;
	char path[64], config[PP_CLR_MOST_PROVIDERS * 80] = "";

	if (wanted_kinds() == 0)
		return;
	pp_format(path, sizeof(path), "/proc/self/task/%u/fd/%u", pp_sampler_tid,
		  (unsigned)pp_runtimes.eventpipe_fd);
	const char *why_not = obstacle(path);

	if (why_not) {
		pp_note(why_not, 0);
		return;
	}
	// .NET 6 crashes at a comma unless the provider before it has its fourth field, if empty.
	for (size_t i = 0; i < count; i++) {
		pp_format(config + length, sizeof(config) - length, "%s%s:%lx:%u:", i ? "," : "",
			  providers[i].name, providers[i].keywords, providers[i].level);
		length = pp_text_bytes(config).size;
	}
	// With the runtime's own defaults, tracing would leave a file in the working directory.
	if (pp_knob_lend("EventPipeOutputPath", path) && pp_knob_lend("EventPipeConfig", config) &&
	    pp_knob_lend("EventPipeOutputStreaming", "1") &&
	    pp_knob_lend("EventPipeRundown", "0") && pp_knob_lend("EventPipeEnableStackwalk", "0"))
		pp_knob_lend("EnableEventPipe", "1");
}
