/*
 * Reaching the run's folder. Context: the constructor and the sampler.
 *
 * No descriptor of it is kept, since one would be a way out of a chroot. So its path is followed
 * anew each time, and may by then be closed to the process, or lead elsewhere. Each function that
 * opens returns an O_PATH descriptor, to be closed within the round, or a negative errno.
 */
#ifndef PP_PRELOAD_BLOCKING_RUN_FOLDER_H
#define PP_PRELOAD_BLOCKING_RUN_FOLDER_H

#include "format/common.h"

/* Once for each exec. `path` is absolute, and must last. */
void pp_run_folder_set(const char *path);

const char *pp_run_folder_path(void);

/* Whether a program that this process executes could make its file, as far as modes tell. */
bool pp_run_folder_is_writable(void);

/* Fails with ENOENT if the path now leads to another folder than it did at first. */
long pp_run_folder_open(void);

/*
 * The folder for this process's new files: its user's within the run, if it has dropped root, and
 * else the run. Unless `path_ret` is NULL, it gets the path, in PATH_MAX bytes.
 */
long pp_run_folder_open_own(char *path_ret);

/*
 * Open a folder that the user chose, and make it if need be. That fails once the run has vanished
 * from the process's view, as after a chroot, where the path would name something in the jail.
 */
long pp_run_folder_open_chosen(const char *path);

/*
 * For root, before it becomes `uid`: give that user a folder within the run. The run stays root's.
 * Others can then pass through it, but neither list it nor read, remove or add files there.
 */
void pp_run_folder_admit(uint32_t uid);

#endif
