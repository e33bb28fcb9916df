#include "preload/host/start/image.h"

#include <string.h>
#include <sys/auxv.h>

#include "format/control/broker.h"
#include "format/control/control.h"
#include "format/secrets/command_line.h"
#include "format/settings/settings.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/arena.h"
#include "preload/host/libc/env.h"
#include "preload/host/start/complain.h"
#include "preload/host/start/kernel.h"
#include "preload/host/start/paths.h"
#include "preload/host/start/run.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/process.h"

static bool read_settings(void)
{
	pp_process.settings = pp_settings_default();
	for (const struct pp_setting *setting = pp_settings_table; setting->variable; setting++) {
		const char *value = pp_env_get(setting->variable);
		const char *expected =
			value ? pp_settings_set(&pp_process.settings, setting->variable, value)
			      : NULL;

		if (expected) {
			pp_complain_of_setting(setting->variable, expected, value);
			return false;
		}
	}
	return true;
}

static bool find_folders(void)
{
	struct pp_settings *settings = &pp_process.settings;
	const char *output = settings->output, *temporary = pp_env_get("TMPDIR");
	bool is_pinned = pp_path_pin("PREPROF_OUTPUT", &settings->output) &&
			 pp_path_pin("PREPROF_SOCKET_DIR", &settings->socket_dir) &&
			 pp_path_pin("PREPROF_JITDUMP", &settings->jitdump_dir);
	long error = is_pinned ? pp_run_find() : -ENOENT;

	if (error < 0)
		pp_complain_of_path(output, error);
	temporary = temporary && *temporary == '/' ? pp_path_absolute(temporary) : NULL;
	pp_process.socket_folder = temporary ?: PP_CONTROL_DEFAULT_FOLDER;
	return error == 0;
}

static void keep_arguments(int argc, char **argv)
{
	size_t size = 0;

	for (int i = 0; i < argc; i++)
		size += strlen(argv[i]) + 1;
	char *words = pp_arena_allocate(size), *at = words;

	if (!words)
		return;
	for (int i = 0; i < argc; i++) {
		size_t length = strlen(argv[i]) + 1;

		memcpy(at, argv[i], length);
		at += length;
	}
	pp_process.arguments = (struct pp_bytes){ words, pp_mask_secrets(words, size) };
}

/* The original lies on the first thread's stack, which the host may put under a protection key. */
static const char *copy_of(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = pp_arena_allocate(size);

	return copy ? memcpy(copy, text, size) : "";
}

bool pp_image_describe(int argc, char **argv)
{
	struct timespec tick = { 0, 4 * PP_MS_NS };
	char folder[PATH_MAX];

	pp_process.start_ns = pp_now_ns();
	pp_process.pid = pp_sys(getpid);
	pp_process.parent_pid = pp_sys(getppid);
	pp_process.folder = "";
	if (pp_sys(getcwd, folder, sizeof(folder)) > 0 && folder[0] == '/')
		pp_process.folder = pp_path_absolute(folder) ?: "";
	if (!read_settings() || !find_folders())
		return false;
	pp_path_pin_library();
	keep_arguments(argc, argv);
	/* The coarse clock advances once a tick. */
	pp_sys(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
	pp_process.tick_ns = tick.tv_nsec;
	pp_process.times_user_only = !pp_kernel_defers_timers();
	pp_process.stack_top_avma = (uintptr_t)argv;
	/* An earlier constructor may have put a copy in its place. */
	if (argc > 0 && (uintptr_t)argv[0] > (uintptr_t)argv)
		pp_process.title_avma = (uintptr_t)argv[0];
	pp_process.page_size = getauxval(AT_PAGESZ);
	pp_process.vdso_avma = getauxval(AT_SYSINFO_EHDR);
	pp_process.run_key = copy_of(pp_env_get(PP_BROKER_VARIABLE) ?: "");
	pp_process.program_path = copy_of((const char *)getauxval(AT_EXECFN) ?: "");
	return true;
}
