#include "preload/host/process/launch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "format/text.h"
#include "preload/blocking/run_folder.h"
#include "preload/blocking/sys.h"
#include "preload/host/libc/env.h"
#include "preload/host/libc/glibc.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

/* Mapped, since exec may be called on a small stack. Each path is absolute, or empty if unknown. */
struct launch_paths {
	char folder[PATH_MAX], file[PATH_MAX];
};

/* glibc's struct __spawn_action, which is private, and has had this layout since 2.29. */
enum { ACTION_DUP2 = 1, ACTION_OPEN, ACTION_CHDIR, ACTION_FCHDIR };
enum { NEWEST_KNOWN_GLIBC = 43 };

struct spawn_action {
	int tag;
	union {
		int fds[2];
		const char *chdir_path;
		uint64_t room[3];
	};
};

static void find_folder(int fd, char path_ret[PATH_MAX])
{
	char link[48];

	pp_format(link, sizeof(link), "/proc/thread-self/fd/%u", fd);
	long size = fd == AT_FDCWD ? pp_sys(getcwd, path_ret, PATH_MAX) - 1
				   : pp_sys(readlinkat, AT_FDCWD, link, path_ret, PATH_MAX - 1);

	path_ret[size > 0 && path_ret[0] == '/' ? size : 0] = 0;
}

/* Follow the first `length` bytes of `name` from `path`. */
static void follow(char path[PATH_MAX], const char *name, size_t length)
{
	if (length == 0 || (name[0] != '/' && !path[0]))
		return;
	size_t kept = name[0] == '/' ? 0 : strlen(path);

	if (!pp_format(path + kept, PATH_MAX - kept, "%s%.*s", kept ? "/" : "", (int)length, name))
		path[0] = 0;
}

static bool is_replaced(int fd, const struct spawn_action *actions, int count)
{
	for (int i = 0; i < count; i++) {
		if ((actions[i].tag == ACTION_OPEN && actions[i].fds[0] == fd) ||
		    (actions[i].tag == ACTION_DUP2 && actions[i].fds[1] == fd))
			return true;
	}
	return false;
}

/* Turn the parent's working directory into that of the child of posix_spawn. */
static void follow_actions(char folder[PATH_MAX], const posix_spawn_file_actions_t *list)
{
	const struct spawn_action *actions = (const void *)list->__actions;
	const char *minor = pp_after(gnu_get_libc_version(), "2.");

	if (!minor || pp_take_number(&minor, 10) > NEWEST_KNOWN_GLIBC) {
		folder[0] = 0;
		return;
	}
	for (int i = 0; i < list->__used; i++) {
		if (actions[i].tag == ACTION_CHDIR)
			follow(folder, actions[i].chdir_path, strlen(actions[i].chdir_path));
		else if (actions[i].tag == ACTION_FCHDIR &&
			 is_replaced(actions[i].fds[0], actions, i))
			folder[0] = 0;
		else if (actions[i].tag == ACTION_FCHDIR)
			find_folder(actions[i].fds[0], folder);
	}
}

static void join(struct launch_paths *paths, const char *between, size_t length, const char *file)
{
	pp_format(paths->file, PATH_MAX, "%s", paths->folder);
	follow(paths->file, between, length);
	follow(paths->file, file, strlen(file));
}

/* As execvp does. */
static void search_path(struct launch_paths *paths, const char *file)
{
	for (const char *start = pp_env_get("PATH") ?: "/bin:/usr/bin", *end;; start = end + 1) {
		for (end = start; *end && *end != ':';)
			end++;
		join(paths, start, end - start, file);
		if (!paths->file[0] || pp_sys(faccessat, AT_FDCWD, paths->file, X_OK) == 0)
			return;
		paths->file[0] = 0;
		if (!*end)
			return;
	}
}

static void find_file(struct launch_paths *paths, const struct pp_launch *launch)
{
	find_folder(launch->folder, paths->folder);
	if (launch->actions)
		follow_actions(paths->folder, launch->actions);
	if (launch->searches_path && !pp_find_after(launch->file, "/"))
		search_path(paths, launch->file);
	else
		join(paths, "", 0, launch->file);
}

static const char *value_in(char *const *envp, const char *name)
{
	const char *value = NULL;

	for (; envp && *envp && !value; envp++)
		value = pp_env_value(*envp, name);
	return value ?: "";
}

static enum pp_obstacle environment_obstacle(char *const *envp)
{
	const char *library = pp_process.library_path ?: "", *run = value_in(envp, "PREPROF_RUN");
	const char *output = value_in(envp, "PREPROF_OUTPUT");

	for (const char *rest; (rest = pp_find_after(library, "/"));)
		library = rest;
	if (!pp_find_after(value_in(envp, "LD_PRELOAD"), library))
		return PP_OBSTACLE_NO_PRELOAD;
	if (strcmp(run, PP_NO_RUN) == 0)
		return PP_OBSTACLE_KEPT_OUT;
	return strcmp(run, pp_run_folder_path()) == 0 && *output && pp_after(run, output)
		       ? PP_OBSTACLE_NONE
		       : PP_OBSTACLE_OTHER_RUN;
}

/* Tests the page of an address, unless that is the one that was tested last. */
static bool is_readable(const void *address, uint64_t *page_avma)
{
	uint64_t before = *page_avma;

	*page_avma = (uintptr_t)address & -(uint64_t)PP_LEAST_PAGE_BYTES;
	return (*page_avma && *page_avma == before) || pp_is_readable((uintptr_t)address);
}

/* NULL for a list for which exec will fail with EFAULT, as it must be left to do. */
static char *const *if_readable(char *const *list)
{
	uint64_t list_page = 0, text_page = 0;

	for (char *const *entry = list; list && is_readable(entry, &list_page); entry++) {
		if (!*entry)
			return list;
		if (!is_readable(*entry, &text_page))
			break;
	}
	return NULL;
}

void pp_launch_note(const struct pp_launch *launch, long pid, uint64_t time_ns)
{
	if (!pp_is_active())
		return;
	const char *file = launch->file;
	struct launch_paths *paths = file && file[0] != '/' ? pp_map(sizeof(*paths)) : NULL;

	if (paths)
		find_file(paths, launch);
	pp_queue_put_words(
		&(struct pp_record){
			.type = PP_RECORD_EXEC,
			.time_ns = time_ns,
			.child = { .pid = pid,
				   .obstacle = environment_obstacle(if_readable(launch->envp)),
				   .path = pp_text_bytes(paths && paths->file[0] ? paths->file
										 : file) },
		},
		if_readable(launch->argv));
	if (paths)
		pp_unmap(paths, sizeof(*paths));
}
