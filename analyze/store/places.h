/* Where the copies of a recording's binaries are, and where new ones go. */
#ifndef PP_ANALYZE_STORE_PLACES_H
#define PP_ANALYZE_STORE_PLACES_H

#include "analyze/model/recording.h"
#include "analyze/store/store.h"
#include "symbolize/symbolize.h"

/*
 * The store for the binaries of `run`, a folder, or NULL for a file by itself. It is in the user's
 * cache. If that is out of reach, or will go with a container, it is in the run's output folder.
 * Returns NULL with no error if the user has asked that nothing be kept.
 */
struct pp_store *pp_store_open_for(const char *run, GError **error);

/*
 * The user, other than this one and root, who could have made up what an image says; or 0. Copies
 * from such a user are kept apart, so that they give no names to anybody else's processes.
 */
uint32_t pp_image_author(const struct pp_image *image);

/* Tell the symbolizer of the stores, and of the copies that the recorded processes put in their
 * runs. */
void pp_places_offer(const struct pp_recording *recording, struct pp_symbolizer *symbolizer);

#endif
