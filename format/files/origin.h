/*
 * The origin of a run: when it began, and what its first process saw as the root directory. The
 * run's readers are taken to see the same. A variable passes it to every process of the run.
 */
#ifndef PP_FORMAT_FILES_ORIGIN_H
#define PP_FORMAT_FILES_ORIGIN_H

#include <stdint.h>

#include "format/newer_linux.h"

/* The value of PREPROF_RUN under which a process is left alone. */
#define PP_NO_RUN "none"

#define PP_ORIGIN_VARIABLE "PREPROF_ORIGIN"

/* Nanoseconds since 1970, and then the root's device, inode and mount id. */
#define PP_ORIGIN_FORMAT "%lx-%lx-%lx-%lx"

/* chroot changes the inode, and a new mount namespace the id of every mount. */
struct pp_file_place {
	unsigned long device, inode, mount;
};

/* What to ask of statx. A kernel before 5.8 leaves the mount id 0. */
#define PP_FILE_PLACE_MASK (STATX_INO | STATX_MNT_ID)

static inline struct pp_file_place pp_file_place_of(const struct statx *status)
{
	enum { MOUNT_ID_OFFSET = 0x90 }; /* of stx_mnt_id, which older headers lack */
	uint64_t mount;

	__builtin_memcpy(&mount, (const char *)status + MOUNT_ID_OFFSET, sizeof(mount));
	return (struct pp_file_place){
		(unsigned long)status->stx_dev_major << 32 | status->stx_dev_minor,
		status->stx_ino,
		mount,
	};
}

#endif
