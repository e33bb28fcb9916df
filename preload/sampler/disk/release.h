/*
 * Getting out of the way of a program that unmounts the run's file system, or makes it read-only.
 * Context: the sampler.
 *
 * Every process of the run has a file open there, and the one that unmounts is seldom alone. It
 * asks the others by setting the sticky bit, which means nothing on a file, on each piece that is
 * in use. They look at their file in each round anyway.
 */
#ifndef PP_PRELOAD_SAMPLER_DISK_RELEASE_H
#define PP_PRELOAD_SAMPLER_DISK_RELEASE_H

#include <sys/stat.h>

#include "format/common.h"

/* If the run is on `device`, make the request or take it back. Returns the pieces in use. */
long pp_release_request(uint64_t device, bool is_wanted);

static inline bool pp_release_is_requested(const struct stat *piece)
{
	return piece->st_mode & S_ISVTX;
}

#endif
