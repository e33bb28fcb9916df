/* The files in /proc of a process or thread, and their text. */
#ifndef PP_OUTSIDE_PROC_FILES_H
#define PP_OUTSIDE_PROC_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* As an id, it stands for this process. */
enum { PP_PROC_SELF = INT32_MIN };

/* The process's folder, which never comes to mean another process; or -1 with errno. */
int pp_proc_open(pid_t pid);

/* All of a file in that folder, with a NUL added; or NULL. `size_ret` may be NULL. */
char *pp_proc_read(int process_fd, const char *name, size_t *size_ret);

/* The target of a link in that folder, or NULL. */
char *pp_proc_read_link(int process_fd, const char *name);

/* Whether the process in that folder runs a 32-bit program. */
bool pp_proc_is_32_bit(int process_fd);

/* pp_proc_read, for one whose folder is not kept open. */
char *pp_proc_read_of(pid_t id, const char *name, size_t *size_ret);

/* An entry of its auxiliary vector, or 0. */
uint64_t pp_proc_auxv(pid_t id, uint64_t type);

/* The functions below take a file's text, or NULL for one that could not be read. */

/* The number after `key`, such as "\nPPid:"; or 0. */
uint64_t pp_proc_field(const char *text, const char *key, unsigned base);

/* From "status", the id by which it knows itself, in its own pid namespace; or else `id`. */
pid_t pp_proc_own_id(const char *status, pid_t id);

/* From "status"; or 0. */
uid_t pp_proc_effective_uid(const char *status);

/* From the `size` bytes of "environ", the value of a variable; or NULL. It points into them. */
const char *pp_proc_variable(const char *entries, size_t size, const char *name);

#endif
