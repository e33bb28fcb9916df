/* Files and folders without libc. Failure is a negative errno. Context: any thread, no handler. */
#ifndef PP_PRELOAD_BLOCKING_FILES_H
#define PP_PRELOAD_BLOCKING_FILES_H

#include "format/common.h"
#include "format/files/path_walk.h"

/* Reads up to `size - 1` bytes and ends them with a NUL. Returns their count. */
long pp_read_file(int folder, const char *path, char *text_ret, size_t size);

/* Returns 0 once all is written. */
long pp_write_all(int fd, const void *bytes, size_t size);

/* Calls `visit` with each name in an open folder but "." and "..", from its start. */
long pp_list_folder(int fd, void (*visit)(const char *name, void *context), void *context);

/* The umask is the program's, and may have taken anything from a new file's or folder's mode. */
void pp_set_mode(long fd, unsigned mode);

/* A new, private file. `access` is O_WRONLY or O_RDWR. Returns a descriptor. */
long pp_create_file(long folder, const char *name, int access);

extern const struct pp_file_calls pp_library_file_calls;

#endif
