/*
 * An object's file tables: what unwinding needs that the loader has not mapped or the linker has
 * not indexed. unwind/file/ makes them from the object's file, as one block of bytes:
 *
 *	struct pp_file_tables_head
 *	Elf64_Phdr headers[header_count]
 *	frames[frames_size]	     CIEs and FDEs in the form of .eh_frame, padded to 8 bytes
 *	struct pp_file_tables_row[]  sorted, as in .eh_frame_hdr, with offsets from frames_avma
 *
 * Async-signal-safe. The block may be garbage, or change while it is read.
 */
#ifndef PP_UNWIND_ELF_FILE_TABLES_H
#define PP_UNWIND_ELF_FILE_TABLES_H

#include <elf.h>

#include "unwind/memory/view.h"

struct pp_file_tables_head {
	uint64_t bias, entry_avma;
	uint64_t frames_avma; /* what relative addresses in the frames count from */
	uint32_t header_count, frames_size, row_count;
	uint32_t spare;
};

struct pp_file_tables_row {
	int32_t start, fde;
};

/* The parts of a block. They are all empty if it is. */
struct pp_file_tables {
	struct pp_file_tables_head head;
	struct pp_bytes headers, frames, rows;
};

static inline struct pp_file_tables pp_file_tables_split(struct pp_bytes block)
{
	struct pp_cursor in = pp_cursor_over(block.data, block.size);
	struct pp_file_tables tables = { 0 };

	if (block.size < sizeof(tables.head))
		return tables;
	__builtin_memcpy(&tables.head, pp_cursor_take(&in, sizeof(tables.head)).data,
			 sizeof(tables.head));
	tables.headers = pp_cursor_take(&in, tables.head.header_count * sizeof(Elf64_Phdr));
	tables.frames = pp_cursor_take(&in, tables.head.frames_size);
	tables.rows =
		pp_cursor_take(&in, tables.head.row_count * sizeof(struct pp_file_tables_row));
	return in.failed ? (struct pp_file_tables){ 0 } : tables;
}

#endif
