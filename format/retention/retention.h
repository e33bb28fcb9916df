/*
 * PREPROF_KEEP: removing the old pieces of an output folder. Needs no libc.
 *
 * The pieces that all processes of one run wrote in one period of rotation count as one, so the
 * number of workers does not change how far back the recording goes. The folders of each user in
 * root's runs are counted by themselves, or that user could push out root's pieces with false ones.
 *
 * Only runs that were themselves rotated or kept are touched, and only while they have the name
 * that preprof gave them. So it is with a file, which must also be finished.
 */
#ifndef PP_FORMAT_RETENTION_RETENTION_H
#define PP_FORMAT_RETENTION_RETENTION_H

#include <sys/stat.h>

#include "format/common.h"

/* An empty file in each run whose pieces may be removed. */
#define PP_RETENTION_MARK ".rotated"

/*
 * A copy of a binary goes once no piece can need it. A process that uses one renews it this often.
 */
#define PP_COPY_REFRESH_NS (5 * PP_SECOND_NS)

/* The library and the tools each bring their own way to the kernel. Failure is negative. */
struct pp_retention_calls {
	long (*open)(long folder, const char *name, int flags);
	/* As in struct pp_file_calls. */
	long (*status)(long folder, const char *name, struct stat *status_ret);
	void (*close)(long fd);
	/* Each name but "." and "..", from the start. */
	long (*list)(int folder, void (*visit)(const char *name, void *context), void *context);
	long (*remove)(long folder, const char *name, int flags);
	long (*read_start)(long fd, void *bytes_ret, size_t size);
	bool (*is_locked)(long fd);
	bool (*is_gone)(uint32_t pid);
	void *(*map)(size_t size); /* zeros, or NULL */
	void (*unmap)(void *bytes, size_t size);
};

struct pp_retention {
	long output;	 /* the open folder; or negative, for one who has only a folder in a run */
	long own_folder; /* which is then this */
	uint32_t owner;	 /* of our run. The runs of others are left alone */
	uint32_t keep;
	uint64_t rotate_ns;
};

void pp_retention_apply(const struct pp_retention *job, const struct pp_retention_calls *calls);

#endif
