/*
 * What _dl_find_object does, for a glibc before 2.35: a search of the loader's own lists of
 * objects, in all namespaces, with no lock. Answers are kept until the loader's counters move.
 *
 * Another thread may unmap an object, and free its link_map, at any moment, and libc does that
 * without a call that could be interposed. So no pointer is trusted but those of the objects that
 * came with the program. Context: async-signal-safe, once it has been called before any thread.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_LINK_MAPS_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_LINK_MAPS_H

#include "preload/signal_safe/base/loaded_object.h"

/* How the link_maps of the other objects are read. */
enum pp_read_way {
	PP_READ_IN_PLACE, /* with no system call; the search must not meet an unload */
	PP_READ_CHECKED,  /* in place, after a test of each page; for use under a fault guard */
	PP_READ_BY_COPY,  /* by the kernel */
};

/*
 * False if no object holds the address, or the loader is not glibc's. Under a fault guard the call
 * may be left at any read.
 */
bool pp_link_maps_find(uint64_t avma, enum pp_read_way way, struct pp_loaded_object *object_ret);

#endif
