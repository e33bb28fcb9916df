#include "preload/host/runtimes/versions.h"

#include "format/text.h"
#include "interpreters/hotspot/layout.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

/* Widen a range once scripts/check-versions passes on the new version. */
static const struct {
	const char *name, *setting;
	uint64_t first, last;
} known[] = {
	[PP_RUNTIME_CORECLR] = { ".NET", "dotnet", 6, 10 },
	[PP_RUNTIME_HOTSPOT] = { "HotSpot", "java", PP_HOTSPOT_FIRST_KNOWN, PP_HOTSPOT_LAST_KNOWN },
	// That of node 18, and that of node 26.
	[PP_RUNTIME_NODE] = { "node with V8", "node", 10, 14 },
};

bool pp_runtime_may_be_asked(enum pp_runtime_id runtime, const char *version)
{
	const char *digits = version;
	uint64_t major = pp_take_number(&digits, 10);
	bool is_named = pp_process.settings.runtimes != UINT32_MAX;
	char note[256];

	if (is_named || (major >= known[runtime].first && major <= known[runtime].last))
		return true;
	pp_format(note, sizeof(note),
		  "%s %.*s is not a version that preprof knows, so it was left alone and its "
		  "functions have no names. `--runtimes %s` asks it all the same",
		  known[runtime].name, (int)PP_MIN(pp_text_bytes(version).size, 40), version,
		  known[runtime].setting);
	pp_note(note, 0);
	return false;
}
