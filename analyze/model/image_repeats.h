/* Removes duplicates from an image whose files overlap in time, as two simultaneous captures do. */
#ifndef PP_ANALYZE_MODEL_IMAGE_REPEATS_H
#define PP_ANALYZE_MODEL_IMAGE_REPEATS_H

#include "analyze/model/image.h"

/* Keep one of each sample and event. Both must be in time order. */
void pp_image_drop_repeats(struct pp_image *image);

#endif
