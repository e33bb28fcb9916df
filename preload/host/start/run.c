#include "preload/host/start/run.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "preload/host/libc/env.h"
#include "preload/host/libc/glibc.h"
#include "preload/host/signals/signals.h"
#include "preload/signal_safe/pure/text.h"
#include "unwind/hot.h"

PP_HOT_DATA struct pp_process pp_process;

/* In a page that the kernel zeroes at fork, so that it is false in a child that we did not see. */
static volatile bool *active;

bool pp_is_active(void)
{
	return active && *active;
}

bool pp_is_own_process(void)
{
	if (!pp_is_active())
		return false;
	long pid = pp_sys(SYS_getpid);

	return pid == pp_process.pid || pid < 0;
}

void pp_process_set_active(bool is_active)
{
	if (active)
		*active = pp_process.is_recorded = is_active;
}

/* Text from the environment must not steer a terminal, or make a second line. */
static void say(char *line)
{
	size_t length = strlen(line);

	for (size_t i = 0; i < length; i++) {
		if ((unsigned char)line[i] < ' ' || line[i] == 0x7f)
			line[i] = '?';
	}
	line[length] = '\n';
	uint64_t mask = pp_block_signals();
	long error = pp_write_all(2, line, length + 1);
	uint64_t raised = pp_signal_bit(error == -EPIPE ? SIGPIPE : SIGXFSZ);

	/* These failures come with a signal that would end the program. */
	if (error == -EPIPE || error == -EFBIG)
		pp_sys(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){ 0 }, 8);
	pp_set_signal_mask(mask);
}

void pp_process_complain(const char *path, long error)
{
	char line[PATH_MAX + 200];
	const char *cause = strerrordesc_np((int)-error);

	pp_format(line, sizeof(line),
		  "preprof: cannot record to %s: %s; the program runs unprofiled", path,
		  cause ? cause : "unknown error");
	pp_env_set("PREPROF_RUN", PP_NO_RUN);
	say(line);
}

static bool read_settings(void)
{
	pp_process.settings = pp_settings_default();
	for (const struct pp_setting *setting = pp_settings_table; setting->variable; setting++) {
		const char *value = pp_env_get(setting->variable);
		const char *expected =
			value ? pp_settings_set(&pp_process.settings, setting->variable, value)
			      : NULL;
		char line[400];

		if (!expected)
			continue;
		pp_format(line, sizeof(line),
			  "preprof: %s must be %s, not '%.*s'; the program runs unprofiled",
			  setting->variable, expected, 100, value);
		pp_env_set("PREPROF_RUN", PP_NO_RUN);
		say(line);
		return false;
	}
	return true;
}

/* A copy, since some programs write their title over the environment. NULL if that fails. */
static const char *absolute(const char *path)
{
	const char *folder = path[0] == '/' ? "" : pp_process.folder;
	size_t length = strlen(path), size = strlen(folder) + length + 2;
	char *copy = path[0] == '/' || folder[0] ? pp_arena_allocate(size) : NULL;

	while (length > 1 && path[length - 1] == '/')
		length--;
	if (copy)
		pp_format(copy, size, "%s%s%.*s", folder, folder[0] && folder[1] ? "/" : "",
			  (int)length, path);
	return copy;
}

/* Children must find it wherever they start. */
static bool pin_path(const char *variable, const char **path)
{
	const char *given = *path;

	if (!given)
		return true;
	*path = absolute(given);
	return *path && (given[0] == '/' || pp_env_set(variable, *path));
}

static void pin_library(const char *loaded_as)
{
	const char *list = pp_env_get("LD_PRELOAD"), *path = pp_process.library_path;
	size_t loaded_length = strlen(loaded_as);

	if (!list || !path || pp_find_after(path, " ") || pp_find_after(path, ":"))
		return;
	for (const char *start = list, *end = list; *start; start = end += *end != 0) {
		while (*end && *end != ' ' && *end != ':')
			end++;
		size_t length = end - start;
		char pinned[2 * PATH_MAX];

		if (length == 0 || length > loaded_length || *start == '/' ||
		    memcmp(start, loaded_as + loaded_length - length, length) != 0)
			continue;
		if (pp_format(pinned, sizeof(pinned), "%.*s%s%s", (int)(start - list), list, path,
			      end))
			pp_env_set("LD_PRELOAD", pinned);
		return;
	}
}

static void name_run(char *name_ret, size_t size)
{
	uint64_t seconds = pp_clock_ns(CLOCK_REALTIME) / PP_SECOND_NS, days = seconds / 86400;
	unsigned year = 1970, month = 0;

	for (;; year += month == 11, month = (month + 1) % 12) {
		bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
		unsigned length = month == 1 ? 28U + is_leap : 31 - month % 7 % 2;

		if (days < length)
			break;
		days -= length;
	}
	pp_format(name_ret, size, "%u%02u%02lu-%02lu%02lu%02lu-%u", year, month + 1, days + 1,
		  seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, pp_process.pid);
}

/* Containers and cluster nodes that share a folder can come with the same id in one second. */
static long make_run(void)
{
	const char *output = pp_process.settings.output;
	char name[48], path[PATH_MAX - 64];
	long result = pp_make_folders(output);

	name_run(name, sizeof(name));
	for (unsigned attempt = 1; result == 0; attempt++) {
		char suffix[16] = "";

		if (attempt > 1)
			pp_format(suffix, sizeof(suffix), "-%u", attempt);
		if (!pp_format(path, sizeof(path), "%s/%s%s", output, name, suffix))
			return -ENAMETOOLONG;
		result = pp_sys(SYS_mkdirat, AT_FDCWD, path, 0700);
		if (result == 0) {
			pp_process.run_folder = absolute(path);
			return pp_process.run_folder && pp_env_set("PREPROF_RUN", path) ? 0
											: -ENOMEM;
		}
		result = result == -EEXIST && attempt < 100000 ? 0 : result;
	}
	return result;
}

/* A process that was given another output folder than its parent begins a run of its own. */
static bool join_run(const char *run)
{
	const char *name = run ? pp_after(run, pp_process.settings.output) : NULL;

	if (name && name[0] == '/' && name[1] && !pp_find_after(name + 1, "/"))
		pp_process.run_folder = absolute(run);
	return pp_process.run_folder;
}

static bool find_run(const char *run)
{
	struct pp_settings *settings = &pp_process.settings;
	const char *output = settings->output;
	bool is_pinned = pin_path("PREPROF_OUTPUT", &settings->output) &&
			 pin_path("PREPROF_SOCKET_DIR", &settings->socket_dir) &&
			 pin_path("PREPROF_JITDUMP", &settings->jitdump_dir);

	if (is_pinned && join_run(run))
		return true;
	pp_process.began_run = true;
	long result = is_pinned ? make_run() : -ENOENT;

	if (result < 0)
		pp_process_complain(output, result);
	return result == 0;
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
	pp_process.arguments = (struct pp_bytes){ words, size };
}

static void identify(void)
{
	pp_process.start_ns = pp_now_ns();
	pp_process.pid = pp_sys(SYS_getpid);
}

bool pp_process_start(int argc, char **argv)
{
	const char *run = pp_env_get("PREPROF_RUN");
	struct timespec tick = { 0, 4 * PP_MS_NS };
	struct dl_find_object self;
	char folder[PATH_MAX];

	identify();
	pp_process.parent_pid = pp_sys(SYS_getppid);
	pp_process.folder = "";
	if (pp_sys(SYS_getcwd, folder, sizeof(folder)) > 0 && folder[0] == '/')
		pp_process.folder = absolute(folder) ?: "";
	if (!read_settings() || !find_run(run))
		return false;
	if (_dl_find_object(&pp_process, &self) == 0) {
		pp_process.library_path = absolute(self.dlfo_link_map->l_name);
		pin_library(self.dlfo_link_map->l_name);
	}
	keep_arguments(argc, argv);
	pp_sys(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
	pp_process.tick_ns = tick.tv_nsec;
	active = pp_map(PP_PAGE_SIZE);
	pp_sys(SYS_madvise, active, PP_PAGE_SIZE, MADV_WIPEONFORK);
	return active;
}

void pp_process_after_fork(void)
{
	pp_process.parent_pid = pp_process.pid;
	pp_process.is_fork = true;
	identify();
}
