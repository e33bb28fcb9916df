/*
 * Copying a module's file, or failing that its tables, to the run's folder or into a sink. Copies
 * are named as format/files/binary_keys.h says. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_COPIES_COPY_H
#define PP_PRELOAD_SAMPLER_COPIES_COPY_H

#include "preload/sampler/record/sink.h"

/*
 * Returns 0 if the folder has the copy, or will have: all processes of a run share one, and a large
 * one is only begun here. A copy that is there already gets a new time. Fails with a negative
 * errno: ENODATA if there is nothing to copy, and EFBIG if the folder or its disk has no room.
 */
long pp_copy_to_run(const struct pp_module_record *module);

/* Go on with the large copies, for a moment or to their end. Returns whether any is unfinished. */
bool pp_copy_continue(bool to_the_end);

/* For a new sampler, which has none of their descriptors. */
void pp_copy_forget(void);

/* The same as BINARY_PART records, of at most `*room` bytes, which is then less by those. */
long pp_copy_to_sink(const struct pp_module_record *module, struct pp_sink *sink, uint64_t *room);

#endif
