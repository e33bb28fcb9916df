/* Finding the file that a module was loaded from, as this process sees it. Context: the sampler. */
#ifndef PP_PRELOAD_SAMPLER_BINARIES_MODULE_FILE_H
#define PP_PRELOAD_SAMPLER_BINARIES_MODULE_FILE_H

#include "format/stream/records.h"

/*
 * Complete a MODULE record from the handler: an absolute path, which is valid until the next call,
 * the fingerprint, and `is_fleeting`. The loader has no name for the program, and keeps that of a
 * plugin as it was given.
 */
void pp_module_file_identify(struct pp_record *record);

enum pp_whereabouts { PP_STILL_THERE, PP_GONE, PP_OUT_OF_SIGHT };

/* For a completed record: whether its path still leads to that build. It is one stat if so. */
enum pp_whereabouts pp_module_file_check(const struct pp_module_record *module);

/* A descriptor for reading its file, which may have been moved or deleted; or a negative errno. */
long pp_module_file_open(const struct pp_module_record *module);

/*
 * The same for the file that seems to be mapped at a module's start, which the caller has to check.
 * The path is valid until the next call here.
 */
long pp_module_file_open_mapped(uint64_t start_avma, const char **path_ret);

/* The `pp_file_reader` for a pointer to such a descriptor. */
bool pp_module_file_read(const void *fd, uint64_t offset, void *bytes_ret, size_t size);

#endif
