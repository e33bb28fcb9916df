/* The files, ids and environment of another process, as that process sees them. */
#ifndef PP_OUTSIDE_RUNTIMES_PROCESS_VIEW_H
#define PP_OUTSIDE_RUNTIMES_PROCESS_VIEW_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pp_process_view {
	pid_t pid;
	int process_fd; /* borrowed: its folder in /proc */
	pid_t own_pid;	/* in its innermost pid namespace, which is what it names its files by */
	uint32_t uid, effective_uid;
};

/* Fill in all but the first two fields. False, with no change, if the process is gone. */
bool pp_process_view_update(struct pp_process_view *view);

/* A variable of the environment with which it started, to be freed; NULL if unset or empty. */
char *pp_process_view_variable(const struct pp_process_view *view, const char *name);

/* An O_PATH descriptor of a folder, or -1. No symbolic link leads out of the process's root. */
int pp_process_view_open_folder(const struct pp_process_view *view, const char *path);

/*
 * The link in /proc/PID/fd by which it holds a file with this last name, deleted or not, to be
 * freed; or NULL. Of several files, that which was written last. An empty one does not count.
 */
char *pp_process_view_find_held(const struct pp_process_view *view, const char *name);

#endif
