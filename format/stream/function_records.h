/*
 * Interpreted functions in a recording: the FUNCTION record, and the annotation frames that refer
 * to it. A file describes each function once, before the first sample that has it.
 */
#ifndef PP_FORMAT_STREAM_FUNCTION_RECORDS_H
#define PP_FORMAT_STREAM_FUNCTION_RECORDS_H

#include "format/stream/task_records.h"

/* A table of lines is recorded as its interpreter has it, and decoded by the reader. */
enum pp_line_format {
	PP_LINES_NONE,
	PP_LINES_CPYTHON_3_8,  /* co_lnotab */
	PP_LINES_CPYTHON_3_10, /* co_linetable, with pairs of bytes */
	PP_LINES_CPYTHON_3_11, /* co_linetable, with columns */
	PP_LINES_IN_FRAMES,    /* there is no table: a position is a line */
};

/* Texts are UTF-8. */
struct pp_function_record {
	uint64_t id;	  /* good for the whole image, and never 0 */
	uint64_t runtime; /* enum pp_runtime_id */
	uint64_t first_line;
	uint64_t line_format; /* enum pp_line_format */
	struct pp_bytes name, file;
	struct pp_bytes module; /* the name under which the file was imported, if that is known */
	struct pp_bytes lines;
};

enum {
	PP_POSITION_BITS = 24,
	PP_POSITION_UNKNOWN = (1 << PP_POSITION_BITS) - 1,
	PP_POSITION_NOT_BEGUN = PP_POSITION_UNKNOWN - 1, /* it is at the function's first line */
};

/* `position` is a place in the function's bytecode, in the unit of its line format. */
static inline uint64_t pp_interpreted_frame(uint32_t function_id, uint64_t position)
{
	return pp_annotation_make(
		PP_ANNOTATION_INTERPRETED,
		(uint64_t)function_id << PP_POSITION_BITS |
			(position < PP_POSITION_UNKNOWN ? position : PP_POSITION_UNKNOWN));
}

/* An id of 0 stands for awaiters that could not be read. */
static inline uint64_t pp_awaiter_frame(uint32_t function_id, uint64_t position)
{
	return pp_annotation_make(PP_ANNOTATION_AWAITER,
				  pp_annotation_value(pp_interpreted_frame(function_id, position)));
}

/* The function of any frame; 0 if it has none. */
static inline uint32_t pp_interpreted_id(uint64_t frame)
{
	bool has_function = pp_annotation_kind(frame) == PP_ANNOTATION_INTERPRETED ||
			    pp_annotation_kind(frame) == PP_ANNOTATION_AWAITER;

	return has_function ? pp_annotation_value(frame) >> PP_POSITION_BITS : 0;
}

static inline uint32_t pp_interpreted_position(uint64_t frame)
{
	return frame & PP_POSITION_UNKNOWN;
}

#endif
