/*
 * A private temporary folder that is removed however this process ends, even by SIGKILL. A child
 * shell does it: it waits for end of file on a pipe that only this process holds open.
 */
#ifndef PP_ANALYZE_BASE_TEMP_DIR_H
#define PP_ANALYZE_BASE_TEMP_DIR_H

#include <glib.h>

struct pp_temp_dir {
	char *path;
	GPid cleaner; /* that shell */
	int cleaner_stdin;
};

struct pp_temp_dir *pp_temp_dir_create(GError **error);

/* Returns when the folder is gone. */
void pp_temp_dir_destroy(struct pp_temp_dir *dir);

#endif
