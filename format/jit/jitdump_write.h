/*
 * The code records of format/stream/records.h as a jitdump, in the form that `perf inject --jit`
 * takes. Allocates nothing; async-signal-safe. The blobs of a record may be garbage.
 */
#ifndef PP_FORMAT_JIT_JITDUMP_WRITE_H
#define PP_FORMAT_JIT_JITDUMP_WRITE_H

#include "format/jit/jitdump.h"

struct pp_jitdump_writer {
	/* Called with each part of the file in turn. It must remember its own errors. */
	void (*write)(void *context, const void *bytes, size_t size);
	void *context;
	uint32_t pid;
	uint32_t mark; /* for the header: PP_JITDUMP_OUR_MARK or 0 */
};

/* The header of a dump whose code is for this ELF e_machine. */
void pp_jitdump_write_header(const struct pp_jitdump_writer *writer, uint16_t machine,
			     uint64_t time_ns);

/*
 * A CODE_LOAD, after its lines and unwind data. perf makes a file for each `index`, so that must
 * be unique in the process. Code that the record lacks is written as zeros. False, with nothing
 * written, if the code is empty or all of it is above PP_JITDUMP_MAX_FUNCTION_SIZE.
 */
bool pp_jitdump_write_load(const struct pp_jitdump_writer *writer, const struct pp_record *load,
			   uint64_t index);

/* How much perf maps for a load that was written: the code, and perhaps unwind data after it. */
uint64_t pp_jitdump_mapped_size(const struct pp_record *load);

/* A CODE_MOVE, with the mapped size as its size, of the code that was loaded with `index`. */
void pp_jitdump_write_move(const struct pp_jitdump_writer *writer, const struct pp_record *move,
			   uint64_t index);

void pp_jitdump_write_close(const struct pp_jitdump_writer *writer, uint64_t time_ns);

#endif
