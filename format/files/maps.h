/* A line of /proc/PID/maps. Needs no libc. */
#ifndef PP_FORMAT_FILES_MAPS_H
#define PP_FORMAT_FILES_MAPS_H

#include "format/common.h"

struct pp_mapped {
	uint64_t start_avma, end_avma;
	uint64_t offset;
	uint32_t major, minor; /* of the file's device */
	uint64_t inode;
	const char *name; /* a path, a word such as [vdso], or empty */
	const char *path; /* the name if it is a path; else NULL */
	bool is_executable;
	bool is_deleted;
};

/* The line has no line break. It is written to, and the result points into it. */
struct pp_mapped pp_mapped_parse(char *line);

/* Set the name, the path and `is_deleted` from a name as the kernel gives it, in the same way. */
void pp_mapped_set_name(struct pp_mapped *mapped, char *name);

#endif
