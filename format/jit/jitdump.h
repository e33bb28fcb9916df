/*
 * The jitdump format of Linux perf: its constants, and a reader for a file that is still growing.
 *
 *	header     u32 magic, version, header size, ELF machine, spare, pid; u64 time, flags
 *	record     u32 type, size of the whole record; u64 time; then by type:
 *	LOAD       u32 pid, tid; u64 vma, address, code size, index; name and NUL; code
 *	MOVE       u32 pid, tid; u64 vma, old address, new address, code size, index
 *	LINES      u64 address, rows; for each: u64 address; u32 line, discriminator; file and NUL
 *	CLOSE      nothing
 *	UNWINDING  u64 size of the data, of .eh_frame_hdr, of what is mapped;
 *	           then .eh_frame and .eh_frame_hdr
 *
 * LINES and UNWINDING describe the LOAD that follows them. The reader allocates nothing and is
 * async-signal-safe; its input may be garbage.
 */
#ifndef PP_FORMAT_JIT_JITDUMP_H
#define PP_FORMAT_JIT_JITDUMP_H

#include "format/stream/records.h"

/* In a row of LINES, this file name stands for that of the row before. */
#define PP_JITDUMP_SAME_FILE "\xff"

enum {
	PP_JITDUMP_MAGIC = 0x4a695444,
	PP_JITDUMP_VERSION = 1,
	PP_JITDUMP_OUR_MARK = 0x70657270, /* the spare field of the dumps that preprof writes */
	PP_JITDUMP_ARCH_TIMESTAMP = 1,	  /* a flag: times count CPU cycles, not nanoseconds */

	PP_JITDUMP_HEADER_SIZE = 40,
	/* The sizes of records without their parts of varying length. */
	PP_JITDUMP_PREFIX_SIZE = 16,
	PP_JITDUMP_LOAD_SIZE = PP_JITDUMP_PREFIX_SIZE + 40,
	PP_JITDUMP_MOVE_SIZE = PP_JITDUMP_PREFIX_SIZE + 48,
	PP_JITDUMP_LINES_SIZE = PP_JITDUMP_PREFIX_SIZE + 16,
	PP_JITDUMP_ROW_SIZE = 16,

	/* The most that the reader takes for one function, with its lines and unwind data. */
	PP_JITDUMP_MAX_FUNCTION_SIZE = 32 << 20,
};

enum pp_jitdump_type {
	PP_JITDUMP_LOAD,
	PP_JITDUMP_MOVE,
	PP_JITDUMP_LINES,
	PP_JITDUMP_CLOSE,
	PP_JITDUMP_UNWINDING,
};

/* Set `lines_room` and its size, and zero the rest, at the start of each file. */
struct pp_jitdump_reader {
	uint8_t *lines_room; /* for code.lines; rows that do not fit are left out */
	size_t lines_room_size;
	bool has_header;
	bool counts_cycles;
	bool is_ours;
	uint32_t pid; /* the writer's */
};

enum pp_jitdump_status {
	PP_JITDUMP_RECORD,
	PP_JITDUMP_NEEDS_MORE, /* call again with what is left of the input, and more */
	PP_JITDUMP_DAMAGED,    /* nothing after this point can be read */
};

/*
 * Consume input up to the next LOAD or MOVE, and give that as a CODE_LOAD or CODE_MOVE record with
 * no runtime and no flags. Its time is 0 if the file counts cycles. Its blobs point into the input
 * and into `lines_room`. Records of unknown types, and loads of no code, are skipped.
 */
enum pp_jitdump_status pp_jitdump_next(struct pp_jitdump_reader *reader, struct pp_cursor *input,
				       struct pp_record *record_ret);

#endif
