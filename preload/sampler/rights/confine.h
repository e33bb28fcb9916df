/*
 * Putting the sampler under a seccomp filter or into a Landlock domain that its model has set for
 * itself. Each returns false if that fails. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_RIGHTS_CONFINE_H
#define PP_PRELOAD_SAMPLER_RIGHTS_CONFINE_H

#include <linux/filter.h>
#include <stdbool.h>

#include "format/common.h"

bool pp_confine_by_filter(const struct sock_fprog *filter);

/* `ruleset_fd` is one of the host's descriptors. */
bool pp_confine_by_landlock(int ruleset_fd, unsigned flags);

#endif
