/* PREPROF_ROTATE: when to begin a new file, and to remove old ones. Context: the sampler. */

#include "format/settings/settings.h"
#include "preload/sampler/disk/file.h"
#include "preload/sampler/disk/retention.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"

static uint64_t due_ns; /* 0 until the first sampler of this image has attached */
static bool is_new_run;

static void attach(void)
{
	const struct pp_settings *settings = &pp_process.settings;

	if (due_ns)
		return;
	due_ns = settings->rotate_ns ? pp_process.start_ns + settings->rotate_ns : PP_NEVER;
	is_new_run = (settings->rotate_ns || settings->keep) && pp_retention_mark_run();
}

/* A service that keeps failing within its first period must not fill the disk either. */
static void remove_earlier_runs(void)
{
	if (is_new_run)
		pp_retention_remove_old();
	is_new_run = false;
}

static void detach(enum pp_detach_reason reason __attribute__((unused)))
{
	remove_earlier_runs();
}

static uint64_t poll(uint64_t now_ns)
{
	const struct pp_settings *settings = &pp_process.settings;

	remove_earlier_runs();
	if (now_ns >= due_ns) {
		due_ns = now_ns + settings->rotate_ns - (now_ns - due_ns) % settings->rotate_ns;
		pp_file_rotate();
		pp_retention_remove_old();
	}
	// A paused process is not woken for this; it rotates when it has something to write.
	return pp_file_is_paused() && !pp_file_has_failed() ? PP_NEVER : due_ns;
}

/* Afterwards the process may not be allowed to. */
static void user_changing(uint32_t uid __attribute__((unused)))
{
	remove_earlier_runs();
}

static void after_fork(void)
{
	due_ns = 0;
}

const struct pp_component pp_component_rotation = {
	.sampler_after_fork = after_fork,
	.attach = attach,
	.poll = poll,
	.detach = detach,
	.user_changing = user_changing,
};
