/*
 * The file tables (see unwind/elf/file_tables.h) that the sampler has loaded for this process's
 * objects. A block stays readable for ever, and its memory serves again once another object's
 * tables have taken its place. A forked child inherits them.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_STATE_FILE_TABLES_H
#define PP_PRELOAD_SIGNAL_SAFE_STATE_FILE_TABLES_H

#include "format/cursor.h"

/* One loading of an object. The serial number tells it from others at the same address. */
struct pp_object_instance {
	uint64_t start_avma, end_avma, bias;
	uint64_t serial;
};

/* Its block, or no bytes. Async-signal-safe. */
struct pp_bytes pp_file_tables_find(const struct pp_object_instance *object);

/* For the sampler: room for a block, to be filled and published. NULL past 64 MB. */
void *pp_file_tables_reserve(size_t size);
void pp_file_tables_publish(const struct pp_object_instance *object, void *block);

#endif
