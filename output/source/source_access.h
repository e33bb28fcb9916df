/*
 * Whose rights may be used when source is quoted. A recorded process can name any file as the
 * source of its code, and root often reads the recordings of others.
 */
#ifndef PP_OUTPUT_SOURCE_SOURCE_ACCESS_H
#define PP_OUTPUT_SOURCE_SOURCE_ACCESS_H

#include "analyze/model/profile.h"

typedef struct pp_source_access pp_source_access;

struct pp_source_access *pp_source_access_create(const struct pp_profile *profile);
void pp_source_access_destroy(struct pp_source_access *access);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_source_access, pp_source_access_destroy)

/*
 * Whether the file can be read by the user of some process whose samples name it, and by all who
 * own the input. `named` is a frame's file, and `resolved` the same with no links in it.
 */
bool pp_source_access_allows(const struct pp_source_access *access, const char *named,
			     const char *resolved);

/* Likewise whether a binary's code may be shown: all owners, and the user of some process, can read
 * it. */
bool pp_source_access_allows_binary(const struct pp_profile *profile, const char *path);

#endif
