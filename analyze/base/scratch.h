/* A private temporary folder that goes away however this process ends, by SIGPIPE or SIGKILL too.
 */
#ifndef PP_ANALYZE_BASE_SCRATCH_H
#define PP_ANALYZE_BASE_SCRATCH_H

#include <glib.h>

struct pp_scratch {
	char *path;
	GPid janitor; /* removes the folder when `lifeline` closes */
	int lifeline;
};

struct pp_scratch *pp_scratch_create(GError **error);

/* Returns when the folder is gone. */
void pp_scratch_destroy(struct pp_scratch *scratch);

#endif
