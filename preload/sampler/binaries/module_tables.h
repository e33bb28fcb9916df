/*
 * What memory still has of a module whose file cannot be opened: its headers, dynamic symbols and
 * unwind tables. They are read as an ELF file with no sections, in which each lies where it did in
 * the real file. None of the program's data is among them. Context: the sampler.
 */
#ifndef PP_PRELOAD_SAMPLER_BINARIES_MODULE_TABLES_H
#define PP_PRELOAD_SAMPLER_BINARIES_MODULE_TABLES_H

#include <elf.h>

#include "format/stream/records.h"

enum { PP_MAX_SEGMENTS = 32 };

struct pp_file_range {
	uint64_t offset, size;
};

struct pp_module_tables {
	uint64_t file_size;
	struct pp_file_range ranges[PP_MAX_SEGMENTS]; /* those that are worth copying */
	unsigned range_count;

	/* Private. */
	uint64_t start_avma, end_avma, bias;
	uint64_t unloaded_ns;
	Elf64_Phdr segments[PP_MAX_SEGMENTS];
	unsigned segment_count;
};

/* Whether the loader has an object at the module's addresses, with this name unless it is NULL. */
bool pp_module_is_loaded(const struct pp_module_record *module, const char *name);

/* False if the module is no longer loaded. There is nothing to release. */
bool pp_module_tables_open(const struct pp_module_record *module, struct pp_module_tables *ret);

/* A `pp_file_reader`. It fails once any object has been unloaded since they were opened. */
bool pp_module_tables_read(const void *tables, uint64_t offset, void *bytes_ret, size_t size);

#endif
