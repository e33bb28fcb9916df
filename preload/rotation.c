/* PREPROF_ROTATE: when the recording on disk goes on in a new file, and when old ones are removed.
 */
#include <sys/stat.h>

#include "preload/file.h"
#include "preload/keep.h"
#include "preload/process.h"

static uint64_t due_ns; /* 0 before the first pass */

static uint64_t poll(uint64_t now_ns)
{
	const struct pp_settings *settings = &pp_process.settings;

	if (!settings->rotate_ns && !settings->keep)
		return PP_NEVER;
	if (!due_ns) {
		due_ns = settings->rotate_ns ? pp_process.start_ns + settings->rotate_ns : PP_NEVER;
		// A service that keeps failing within its first period must not fill the disk
		// either.
		if (pp_keep_mark_run())
			pp_keep_remove_old();
	}
	if (now_ns >= due_ns) {
		due_ns = now_ns + settings->rotate_ns - (now_ns - due_ns) % settings->rotate_ns;
		pp_file_rotate();
		pp_keep_remove_old();
	}
	// A paused process is not woken for this; it rotates when it has something to write.
	return pp_file_is_paused() && !pp_file_has_failed() ? PP_NEVER : due_ns;
}

/* A server that drops root must still be able to make its pieces. Root loses nothing by this. */
static void user_changing(uint32_t uid)
{
	struct stat status;

	if (pp_process.settings.rotate_ns &&
	    pp_sys(SYS_fstat, pp_file_run_folder(), &status) == 0 && status.st_uid == 0)
		pp_sys(SYS_fchown, pp_file_run_folder(), uid, -1);
}

static void after_fork(void)
{
	due_ns = 0;
}

const struct pp_service pp_service_rotation = {
	.after_fork = after_fork,
	.poll = poll,
	.user_changing = user_changing,
};
