/*
 * Replays an image's events in time order to find what lay at each address and when (modules and
 * JIT code), the counters, the settings, and whether the image ended in an exec.
 */
#ifndef PP_ANALYZE_MODEL_IMAGE_REPLAY_H
#define PP_ANALYZE_MODEL_IMAGE_REPLAY_H

#include "analyze/model/image.h"

/* Call it once, after pp_image_finish. */
void pp_image_replay_events(struct pp_image *image);

#endif
