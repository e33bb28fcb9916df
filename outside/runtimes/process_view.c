#include "outside/runtimes/process_view.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "outside/proc/files.h"
#include "outside/proc/task.h"

bool pp_process_view_update(struct pp_process_view *view)
{
	g_autofree char *status = pp_proc_read(view->process_fd, "status", NULL);

	if (!status || !strstr(status, "\nUid:"))
		return false;
	view->uid = pp_proc_field(status, "\nUid:", 10);
	view->effective_uid = pp_proc_effective_uid(status);
	view->own_pid = pp_proc_own_id(status, view->pid);
	return true;
}

char *pp_process_view_variable(const struct pp_process_view *view, const char *name)
{
	size_t size = 0;
	g_autofree char *all = pp_proc_read(view->process_fd, "environ", &size);
	const char *value = pp_proc_variable(all, size, name);

	return value && *value ? g_strdup(value) : NULL;
}

/* Without openat2, which came with Linux 5.6 and which some sandboxes deny, no link is followed. */
static int walk_without_links(int root, const char *path)
{
	g_autofree char *plain = g_canonicalize_filename(path, "/");
	g_auto(GStrv) names = g_strsplit(plain, "/", -1);
	int fd = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (char **name = names; *name && fd >= 0; name++) {
		int next = openat(fd, **name ? *name : ".",
				  O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		close(fd);
		fd = next;
	}
	return fd;
}

int pp_process_view_open_folder(const struct pp_process_view *view, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	int root = openat(view->process_fd, *path == '/' ? "root" : "cwd",
			  O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0)
		return -1;
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		fd = walk_without_links(root, path);
	close(root);
	return fd;
}

char *pp_process_view_find_held(const struct pp_process_view *view, const char *name)
{
	g_autofree char *folder_path = g_strdup_printf("/proc/%d/fd", view->pid);
	g_autofree char *ending = g_strconcat("/", name, NULL);
	g_autofree char *deleted_ending = g_strconcat(ending, " (deleted)", NULL);
	g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
	int64_t newest_ns = INT64_MIN;
	char *found = NULL;

	for (const char *number; folder && (number = g_dir_read_name(folder));) {
		g_autofree char *link = g_build_filename(folder_path, number, NULL);
		g_autofree char *target = g_file_read_link(link, NULL);
		struct stat status;

		if (!target ||
		    (!g_str_has_suffix(target, ending) &&
		     !g_str_has_suffix(target, deleted_ending)) ||
		    stat(link, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
			continue;
		int64_t written_ns = (int64_t)pp_timespec_ns(status.st_mtim);

		if (written_ns < newest_ns)
			continue;
		newest_ns = written_ns;
		g_free(found);
		found = g_steal_pointer(&link);
	}
	return found;
}
