/*
 * Who asked for memory: the innermost frame of a stack that is the program's own, and not that of
 * an allocator, a container, a runtime or an installed library. If there is none, a library's frame
 * will do, then one with no name, and then a runtime's.
 */
#ifndef PP_ANALYZE_HEAP_ASKERS_H
#define PP_ANALYZE_HEAP_ASKERS_H

#include "analyze/model/profile.h"

/* For each of the profile's stacks, the part of it that ends with its asker. Free with g_free. */
uint32_t *pp_heap_askers(const struct pp_profile *profile);

#endif
