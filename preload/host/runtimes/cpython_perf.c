/*
 * perf cannot read CPython's frames as we do: it needs CPython's own trampolines, which give each
 * Python function a return address. A program can notice those, so they are asked for only where
 * preprof is paused under perf, and so is there just to give perf names.
 *
 * Context: the constructor.
 */
#include "preload/host/libc/env.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/runtimes.h"

static void start(void)
{
	if (pp_env_is_only_for_perf() && pp_runtime_is_wanted(PP_RUNTIME_CPYTHON) &&
	    pp_runtime_may_write() && !pp_env_get("PYTHONPERFSUPPORT"))
		pp_env_set("PYTHONPERFSUPPORT", "1");
}

const struct pp_component pp_component_cpython_perf = { .start = start };
