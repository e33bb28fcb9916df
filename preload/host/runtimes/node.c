/*
 * node, which gets no flag: V8 refuses cached code and snapshots that were made under other flags.
 * Each isolate, the main one or a worker's, is given a handler for its code events instead.
 *
 * node has no hook for a new isolate, and most builds have V8 linked in, where nothing can be
 * interposed. But each must call getpid to set up `process.pid` before it runs any of the program.
 * Context: the constructor, and the program's threads.
 */
#include <unistd.h>

#include "preload/host/libc/imports.h"
#include "preload/host/runtimes/v8_build.h"
#include "preload/host/runtimes/v8_code.h"
#include "preload/host/runtimes/v8_collections.h"
#include "preload/host/runtimes/versions.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

extern char node_start PP_V8("_ZN4node5StartEiPPc");
extern bool node_has_started_v8 PP_V8("_ZN4node11per_process14v8_initializedE");

void *v8_current_isolate(void) PP_V8("_ZN2v87Isolate13TryGetCurrentEv");
bool v8_is_in_context(void *isolate) PP_V8("_ZN2v87Isolate9InContextEv");
void v8_request_interrupt(void *isolate, void (*callback)(void *, void *), void *data)
	PP_V8("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_");

static void listen_to(void *isolate, void *unused __attribute__((unused)))
{
	pp_v8_listen(isolate);
	pp_v8_collections_listen(isolate);
}

static pid_t notice_isolate(void)
{
	static __thread void *known;
	// Until it has started, V8 may read a thread-specific key that is another library's.
	void *isolate = node_has_started_v8 && pp_is_active() ? v8_current_isolate() : NULL;

	// An isolate that has a context is complete. V8 runs the callback when it is safe to.
	if (isolate && isolate != known && v8_is_in_context(isolate)) {
		known = isolate;
		v8_request_interrupt(isolate, listen_to, NULL);
	}
	return getpid();
}

static void started(void)
{
	if (!&node_start || !v8_version || !pp_runtime_is_wanted(PP_RUNTIME_NODE))
		return;
	if (!pp_runtime_may_be_asked(PP_RUNTIME_NODE, v8_version()))
		return;
	if (&node_has_started_v8 && v8_current_isolate && v8_is_in_context &&
	    v8_request_interrupt && pp_v8_can_be_heard() &&
	    pp_imports_redirect(NULL, "getpid", notice_isolate) > 0)
		pp_runtime_announce(PP_RUNTIME_NODE, true, v8_version());
	else
		pp_note("JavaScript functions have no names: this build of node does not export "
			"what preprof needs to ask for them",
			0);
}

const struct pp_component pp_component_node = { .started = started };
