/*
 * The ways in which the process ends, each of which finishes the recording first.
 * Context: the program's threads.
 */
#include <stdlib.h>

#include <unistd.h>

#include "preload/host/libc/glibc.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/requests/sampler.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/sys.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

PP_INTERPOSE(_exit);
PP_INTERPOSE_VERSION(quick_exit, "GLIBC_2.24");
/* This one runs the destructors of thread-local objects. */
PP_INTERPOSE_OLD(pp_old_quick_exit, quick_exit, PP_EARLY_LIBC_VERSION("GLIBC_2.10"));

static int quick_code;

static void finish(int code, void *context __attribute__((unused)))
{
	pp_sampler_exit(pp_exit_status(code));
}

static void finish_quickly(void)
{
	finish(quick_code, NULL);
}

/*
 * Exit handlers run last first. These are registered before the loader's, so they run after every
 * destructor.
 */
static void install_handlers(void)
{
	on_exit(finish, NULL);
	__cxa_at_quick_exit(finish_quickly, NULL);
}

PP_EXPORT void _exit(int code)
{
	if (pp_is_vfork_child())
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_CHILD,
			.child = { .pid = pp_sys(getpid), .obstacle = PP_OBSTACLE_ONLY_EXITED } });
	finish(code, NULL);
	PP_REAL(_exit)(code);
	__builtin_unreachable();
}

PP_ALIAS(_Exit, _exit);

PP_EXPORT void quick_exit(int code)
{
	quick_code = code;
	PP_REAL(quick_exit)(code);
	__builtin_unreachable();
}

void pp_old_quick_exit(int code)
{
	quick_code = code;
	PP_REAL(pp_old_quick_exit)(code);
	__builtin_unreachable();
}

const struct pp_component pp_component_exit = { .start = install_handlers };
