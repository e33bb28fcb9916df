/*
 * node, which is asked for a perf map through NODE_OPTIONS. Other programs get no such variable.
 * Context: the constructor.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/pure/text.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

/*
 * V8 takes '_' for '-', so ours are spelled as no user would, and a child can tell them apart. The
 * other flags for perf leave a log in the working directory. The second of these gives each
 * interpreted function a frame of its own.
 */
#define MAP_FLAG "--perf_basic-prof_only-functions"
#define FRAMES_FLAG "--interpreted_frames-native_stack"
#define VARIABLE "NODE_OPTIONS"

/* The first is node's entry point; the second came later than both flags. */
extern char node_start __asm__("_ZN4node5StartEiPPc") __attribute__((weak));
extern char node_api_get_module_file_name __attribute__((weak));

static void take_out(char *options, const char *flag)
{
	char *found = strstr(options, flag);

	if (found) {
		const char *rest = found + strlen(flag) + (found[strlen(flag)] == ' ');

		memmove(found, rest, strlen(rest) + 1);
	}
}

/* Whether the text, which may hold NULs, has this word, with '-' or '_'. */
static bool has_word(struct pp_bytes text, const char *word)
{
	const char *chars = text.data;

	for (size_t at = 0; at + strlen(word) <= text.size; at++) {
		size_t same = 0;

		while (word[same] &&
		       word[same] == (chars[at + same] == '_' ? '-' : chars[at + same]))
			same++;
		if (!word[same])
			return true;
	}
	return false;
}

static bool user_says(const char *options, const char *word)
{
	return has_word(pp_text_bytes(options), word) || has_word(pp_process.arguments, word);
}

/* V8 aborts if it cannot open the map, and would follow a link or leave the file open to all. */
static long make_map(const struct pp_code_file_name *map)
{
	char path[PATH_MAX];

	pp_code_file_path(map, path);
	pp_sys(unlinkat, AT_FDCWD, path, 0);
	long fd = pp_sys(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? fd : pp_sys(close, fd);
}

/* The flags that go before the user's own, which therefore win. */
static const char *choose_flags(const char *options)
{
	struct pp_expected_file map = {
		.name = { .folder = PP_PERF_MAP_FOLDER, .pid = pp_process.pid },
		.is_temporary = !user_says(options, "perf-basic-prof"),
	};

	// V8 aborts on the second flag if it may not compile, and a snapshot fits one set of flags.
	if (user_says(options, "--jitless") || user_says(options, "--lite-mode") ||
	    user_says(options, "--snapshot-blob") || user_says(options, "--build-snapshot") ||
	    !pp_runtime_may_write()) {
		pp_note("JavaScript functions have no names under --jitless, with a snapshot of "
			"the program's own, or with a limit on the size of files",
			0);
		return "";
	}
	long error = map.is_temporary ? make_map(&map.name) : 0;

	if (error < 0) {
		pp_note("JavaScript functions have no names: node's perf map cannot be made "
			"in " PP_PERF_MAP_FOLDER,
			(int)-error);
		return "";
	}
	pp_runtimes.expected[PP_RUNTIME_NODE] = map;
	pp_runtime_announce(PP_RUNTIME_NODE, false, "");
	return map.is_temporary ? MAP_FLAG " " FRAMES_FLAG " " : FRAMES_FLAG " ";
}

static void start(void)
{
	if (!&node_start || !&node_api_get_module_file_name)
		return;
	const char *present = pp_env_get(VARIABLE) ?: "";
	size_t size = strlen(present) + sizeof(MAP_FLAG " " FRAMES_FLAG " ");
	char *users = pp_map(2 * size);

	if (!users)
		return;
	memcpy(users, present, strlen(present) + 1);
	take_out(users, MAP_FLAG);
	take_out(users, FRAMES_FLAG);
	char *all = users + size;

	pp_format(all, size, "%s%s",
		  pp_runtime_is_wanted(PP_RUNTIME_NODE) ? choose_flags(users) : "", users);
	if (strcmp(all, present) != 0)
		pp_env_set(VARIABLE, all);
	pp_unmap(users, 2 * size);
}

const struct pp_component pp_component_node = { .start = start };
