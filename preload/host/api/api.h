/* The table of include/preprof.h. */
#ifndef PP_PRELOAD_HOST_API_API_H
#define PP_PRELOAD_HOST_API_API_H

/* This library's `preprof_interface`. The loader may bind that name to another copy's. */
extern const struct preprof_functions pp_own_interface;

#endif
