/* Taking over the run's origin, or passing it on. Context: the constructor. */
#include "format/files/origin.h"

#include "preload/blocking/origin.h"
#include "preload/host/libc/env.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

static void start(void)
{
	const char *inherited = pp_process.began_run ? NULL : pp_env_get(PP_ORIGIN_VARIABLE);
	char own[PP_ORIGIN_TEXT_SIZE];

	if (!inherited) {
		pp_origin_describe(own);
		pp_env_set(PP_ORIGIN_VARIABLE, own);
	}
	pp_origin_set(inherited ?: own);
}

const struct pp_component pp_component_origin = { .start = start };
