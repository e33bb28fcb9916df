/* A private temporary folder that goes away however this process ends, by SIGPIPE or SIGKILL too.
 */
#ifndef PP_ANALYZE_BASE_TEMP_DIR_H
#define PP_ANALYZE_BASE_TEMP_DIR_H

#include <glib.h>

struct pp_temp_dir {
	char *path;
	GPid cleaner; /* removes the folder when `cleaner_stdin` closes */
	int cleaner_stdin;
};

struct pp_temp_dir *pp_temp_dir_create(GError **error);

/* Returns when the folder is gone. */
void pp_temp_dir_destroy(struct pp_temp_dir *dir);

#endif
