/* Writes small nettrace files for tests. Times are in microseconds from the start of the trace. */
#ifndef PP_TESTS_TRACE_WRITER_H
#define PP_TESTS_TRACE_WRITER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pp_trace_writer {
	GByteArray *bytes;
	uint32_t version;
	uint32_t pid;		/* of the next events, in format 6 */
	const char *name;	/* of their type, in format 6 */
	uint32_t tid;		/* of the next events */
	uint32_t stack_id;	/* likewise */
	bool is_plain;		/* leave their headers uncompressed */
	uint32_t sequences[16]; /* the last event's number, by tid */
	uint32_t types, stacks;
};

enum { PP_TRACE_PID = 77, PP_TRACE_START_US = 5000000 };

struct pp_trace_writer pp_trace_begin(uint32_t version);

/*
 * An event, in a block of its own. Each letter of `layout` takes an argument: "2" and "4" an int
 * of so many bytes, "8" a uint64_t, "s" a string in UTF-16, "u" a uint64_t as a ULEB128, "t" a
 * string in UTF-8 after two bytes of length, "v" one after a ULEB128, and "b" a GByteArray, which
 * is taken, after four bytes.
 */
void pp_trace_event(struct pp_trace_writer *writer, uint64_t time_us, const char *provider,
		    uint32_t id, const char *layout, ...);

/* Bytes by such a layout. */
GByteArray *pp_trace_pack(const char *layout, ...);

/* A stack, innermost first, for the next events. */
void pp_trace_stack(struct pp_trace_writer *writer, const uint64_t *addresses, size_t count);

/* The whole file. */
GBytes *pp_trace_end(struct pp_trace_writer *writer);

#endif
