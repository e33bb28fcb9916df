/* Copying binaries into a run's folder, on a thread, so that the sampling goes on meanwhile. */
#ifndef PP_OUTSIDE_SPACE_BINARY_COPIES_H
#define PP_OUTSIDE_SPACE_BINARY_COPIES_H

#include <glib.h>

/* g_thread_pool_free waits for the copies. */
GThreadPool *pp_binary_copier_new(void);

/* Does nothing if `path` is there, or the copy would take a quarter of the free space. */
void pp_binary_copy(GThreadPool *copier, int fd, const char *path);

#endif
