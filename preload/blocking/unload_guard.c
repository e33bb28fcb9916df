#include "preload/blocking/unload_guard.h"

#include "preload/blocking/lock.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/modules.h"

/* Each side sets its own flag and then reads the other's, so at least one sees the other. */
static _Atomic uint32_t is_held;

bool pp_unload_guard_try(void)
{
	is_held = true;
	if (!pp_modules_is_unloading())
		return true;
	pp_unload_guard_release();
	return false;
}

void pp_unload_guard_release(void)
{
	is_held = false;
	if (pp_modules_is_unloading())
		pp_futex_wake(&is_held);
}

void pp_unload_guard_wait(void)
{
	while (is_held)
		pp_futex_wait(&is_held, true, 10 * PP_MS_NS);
}

static void after_fork(void)
{
	is_held = false;
}

const struct pp_component pp_component_unload_guard = { .after_fork = after_fork };
