/*
 * Reading the objects in V8's heap that say where code came from: functions, scripts and strings.
 * Nothing of V8 is called, since a call could start a collection.
 *
 * Context: where V8 moves no object, as in its handler for code events.
 * Input:   the bytes may be garbage. Each object's type is checked, and every loop is bounded.
 *
 * An object is given by its address without the tag, and 0 stands for none. Any call takes 0.
 */
#ifndef PP_PRELOAD_HOST_RUNTIMES_V8_HEAP_H
#define PP_PRELOAD_HOST_RUNTIMES_V8_HEAP_H

#include "format/code_tables/code_table.h"
#include "unwind/memory/target.h"

/* Where the elements of a FixedArray or ByteArray begin. */
enum { PP_V8_ARRAY_DATA = 16 };

/* What differs between the versions of V8. Offsets are in bytes. */
struct pp_v8_heap_layout {
	/* Instance types. One that a version lacks is -1. */
	int script_type, scope_info_type, bytecode_type, code_type, instruction_stream_type;
	int byte_array_type, trusted_byte_array_type;
	/* In a BytecodeArray. */
	int bytecode_data, bytecode_positions;
	/* From the start of the object that holds machine code to the first instruction. */
	int instructions;
	/* In a Code: its DeoptimizationData or bytecode. Its table of positions comes next. */
	int code_data;
	/* Elements of DeoptimizationData. */
	int literals_index, inlinings_index;
	/* Words of a ScopeInfo, counted from the one after its map. */
	int local_count_index, locals_index;
	/* How many low bits of each code offset in a table of source positions are flags. */
	int position_flag_bits;
};

struct pp_v8_heap {
	struct pp_memory memory;
	const struct pp_v8_heap_layout *layout;
};

/* The object that the word at this offset of `object` points to, strongly or weakly. */
uint64_t pp_v8_field(struct pp_v8_heap *heap, uint64_t object, int64_t offset);

/* Its instance type; or a negative number that is in no layout. */
int pp_v8_type(struct pp_v8_heap *heap, uint64_t object);

/* Of any kind of array, or 0. */
uint32_t pp_v8_length(struct pp_v8_heap *heap, uint64_t array);

/* The object that is an element of any kind of FixedArray. */
uint64_t pp_v8_element(struct pp_v8_heap *heap, uint64_t array, uint32_t index);

/* Append a string as UTF-8, with a space for each NUL. False if it is no string, or very long. */
bool pp_v8_put_string(struct pp_v8_heap *heap, uint64_t string, struct pp_code_table *text);

/* What is known of a SharedFunctionInfo. */
struct pp_v8_function {
	uint64_t shared, script;
	uint64_t script_name; /* a string, or some other object if it has no name */
	uint64_t line_ends;
	uint32_t line_count;
	int32_t line_offset, column_offset;
	uint64_t name;	       /* a string; 0 for the top level of a script */
	uint32_t line, column; /* where it starts, from 1; 0 likewise */
};

/* False if it has no script, or V8 has not counted the script's lines. */
bool pp_v8_function_read(struct pp_v8_heap *heap, uint64_t shared,
			 struct pp_v8_function *function_ret);

/* The line, from 1, of a character in the function's script; or 0. */
uint32_t pp_v8_line(struct pp_v8_heap *heap, const struct pp_v8_function *function,
		    uint32_t position);

#endif
