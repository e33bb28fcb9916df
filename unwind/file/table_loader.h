/*
 * Making an object's file tables (see elf/file_tables.h). They are needed if it has .debug_frame,
 * if its .eh_frame has no index, or if its headers lie in no segment.
 *
 * Context: no libc and no allocation, but not for a signal handler: reads may wait, and the time is
 *          O(n log n) in the size of the tables.
 * Input:   the file may be garbage, or change between the two calls.
 */
#ifndef PP_UNWIND_FILE_TABLE_LOADER_H
#define PP_UNWIND_FILE_TABLE_LOADER_H

#include "unwind/file/object_file.h"

struct pp_table_plan {
	size_t size;	    /* of the block; 0 if the file has nothing to add to what is loaded */
	bool is_compressed; /* it has a .debug_frame that is left out for that reason */

	/* The rest is private. */
	Elf64_Shdr eh_frame, debug_frame;
	uint32_t frames_size, row_count;
};

struct pp_table_plan pp_table_plan_make(const struct pp_object_file *file);

/*
 * Fill `block`, which has plan->size bytes and is aligned to 8, for the object that is loaded with
 * `bias`. False if the file cannot be read. Damaged entries are left out.
 */
bool pp_table_plan_load(const struct pp_table_plan *plan, const struct pp_object_file *file,
			uint64_t bias, void *block);

#endif
