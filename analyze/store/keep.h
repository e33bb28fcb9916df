/* Keeping the binaries of a recording, so that its names outlive them. */
#ifndef PP_ANALYZE_STORE_KEEP_H
#define PP_ANALYZE_STORE_KEEP_H

#include "analyze/model/recording.h"

struct pp_keeping;

/* For the binaries of `run`, as pp_store_open_for takes it. `sysroot` may be NULL. */
struct pp_keeping *pp_keeping_create(const char *run, const char *sysroot);

/* Copy the module's binary and debug files, if they are still there and the store lacks them. */
void pp_keeping_add(struct pp_keeping *keeping, const struct pp_module_record *module,
		    uint32_t user);

/* Free it. If something could not be kept, returns false with a sentence about the first. */
bool pp_keeping_finish(struct pp_keeping *keeping, GError **error);

/* All of that for each module of a recording, but for those that came in an archive. */
bool pp_keep_binaries(const struct pp_recording *recording, const char *sysroot, GError **error);

#endif
