/*
 * Reading the file of a loaded ELF object, and proving that it is the one that was loaded.
 *
 * Context: no libc and no allocation, but reads may wait, and the time grows with the file.
 * Input:   the file may be garbage, or change while it is read.
 */
#ifndef PP_UNWIND_FILE_OBJECT_FILE_H
#define PP_UNWIND_FILE_OBJECT_FILE_H

#include <elf.h>

#include "unwind/memory/target.h"

/* Borrows `bytes`. There is nothing to release. */
struct pp_object_file {
	struct pp_memory *bytes; /* its addresses are offsets in the file */
	Elf64_Ehdr header;
};

/* False unless it is a 64-bit ELF file with a credible number of program headers. */
bool pp_object_file_open(struct pp_memory *bytes, struct pp_object_file *file_ret);

/* Copy all `size` bytes at `offset`, or fail. */
bool pp_object_file_read(const struct pp_object_file *file, uint64_t offset, void *bytes_ret,
			 size_t size);

/* The first program header of that type from index `*next` on. `*next` is left after it. */
bool pp_object_file_segment(const struct pp_object_file *file, uint32_t type, unsigned *next,
			    Elf64_Phdr *segment_ret);

/* The header of the section with that name. All zeros if there is none, or it has no contents. */
Elf64_Shdr pp_object_file_section(const struct pp_object_file *file, const char *name);

/*
 * Whether `process`, which is another target, has this file loaded with `bias`: the build id is the
 * same or, if the file has none, every byte of the segments that are not writable.
 */
bool pp_object_file_is_loaded(const struct pp_object_file *file, struct pp_memory *process,
			      uint64_t bias);

#endif
