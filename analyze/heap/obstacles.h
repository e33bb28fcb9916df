/* Saying why the heap of an image is not known. */
#ifndef PP_ANALYZE_HEAP_OBSTACLES_H
#define PP_ANALYZE_HEAP_OBSTACLES_H

#include "analyze/model/profile.h"

/*
 * Add a sentence for each cause that hides the heap of some chosen process. Returns whether the
 * heap of any is known. A program that ended in an exec left nothing, and needs no sentence unless
 * something stood in the way.
 */
bool pp_heap_describe_obstacles(const struct pp_profile *profile, GPtrArray *sentences);

#endif
