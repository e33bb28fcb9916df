/* The library's constructor. Context: the program's first thread, before main. */
#include <sys/auxv.h>

#include "preload/host/libc/eligible.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/libc/own_allocations.h"
#include "preload/host/libc/withdraw.h"
#include "preload/host/requests/sampler.h"
#include "preload/host/sandbox/inherited.h"
#include "preload/host/sandbox/trial.h"
#include "preload/host/start/complain.h"
#include "preload/host/start/image.h"
#include "preload/host/start/kernel.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

#define PP_COMPONENT(name) extern const struct pp_component pp_component_##name;
#include "preload/host/start/components.def"
#undef PP_COMPONENT

static const struct pp_component *const components[] = {
#define PP_COMPONENT(name) &pp_component_##name,
#include "preload/host/start/components.def"
#undef PP_COMPONENT
	NULL,
};

/* Why this process cannot be sampled without harm, or NULL. */
static const char *reason_to_stay_out(enum pp_trial_result filters)
{
	if (filters == PP_ESSENTIAL_FORBIDDEN)
		return "this process was not sampled, since its seccomp filter forbids calls that "
		       "sampling needs";
	/* Linux has ticks of 1 to 10 ms. gVisor gives 1 ns. */
	if (pp_process.tick_ns < PP_MS_NS / 2)
		return "this process was not sampled, since on this kernel, as under gVisor, a "
		       "timer would interrupt its system calls";
	if (pp_process.times_user_only && pp_kernel_has_tickless_cpus())
		return "this process was not sampled, since on this kernel, with nohz_full, a "
		       "timer "
		       "would interrupt its system calls";
	return NULL;
}

static void start_recording(enum pp_trial_result filters)
{
	const char *why = reason_to_stay_out(filters);

	pp_components = components;
	if (why) {
		pp_sampler_refuse(why, 0);
		return;
	}
	PP_COMPONENTS_CALL(start);

	long result = pp_sampler_start(!pp_process.began_run);

	if (result < 0 && pp_process.began_run)
		pp_complain_of_path(pp_process.run_folder, result);
	else if (pp_is_active())
		PP_COMPONENTS_CALL(started);
}

/* glibc passes a constructor the program's arguments. */
__attribute__((constructor)) static void start(int argc, char **argv)
{
	PP_OWN_ALLOCATIONS;
	int error = errno;

	pp_process.has_begun = true;
	if (!pp_is_preloaded())
		return;
	pp_withdraw_missing_functions();
	pp_clock_use_vdso(getauxval(AT_SYSINFO_EHDR));

	enum pp_trial_result filters =
		pp_process_may_start() ? pp_inherited_examine() : PP_UNTESTED;

	if (filters != PP_UNTESTED && pp_image_describe(argc, argv) && pp_process_activate())
		start_recording(filters);
	errno = error;
}

/* gcc's ASan refuses to start unless it is the first library. A program's own options win. */
PP_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
