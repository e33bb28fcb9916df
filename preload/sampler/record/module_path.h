/* The absolute path of a module's file. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_RECORD_MODULE_PATH_H
#define PP_PRELOAD_SAMPLER_RECORD_MODULE_PATH_H

#include "format/stream/records.h"

/*
 * The loader has no name for the program, and keeps that of a plugin as it was given. This gives a
 * MODULE record an absolute one, which is valid until the next call.
 */
void pp_module_path_resolve(struct pp_record *record);

#endif
