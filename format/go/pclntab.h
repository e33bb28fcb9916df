/*
 * Go's table of functions, .gopclntab, which its runtime needs and so no build strips. It is found
 * through the runtime's `moduledata`, a variable that points at its parts. 64-bit and little-endian
 * objects only. All addresses are as the file states them.
 *
 * Context: async-signal-safe. Nothing is allocated, and all results borrow the image.
 * Input:   the bytes may be garbage.
 */
#ifndef PP_FORMAT_GO_PCLNTAB_H
#define PP_FORMAT_GO_PCLNTAB_H

#include "format/go/go_image.h"

/* Each is named for the release that brought it. */
enum pp_go_format { PP_GO_1_2, PP_GO_1_16, PP_GO_1_18, PP_GO_1_20 };

struct pp_go_table {
	struct pp_go_image image;
	enum pp_go_format format;
	uint32_t function_count;
	uint64_t module_svma;

	/* Private to this folder. The offsets count from the start of `bytes`. */
	struct pp_bytes bytes; /* from the header to the end of its segment */
	uint64_t svma, text_svma;
	uint64_t pointer_bias;
	uint64_t names_offset, units_offset, files_offset, values_offset;
	uint64_t index_offset, functions_offset;
	uint8_t quantum;
};

struct pp_go_function {
	uint64_t start_svma, end_svma; /* with the padding after it */
	struct pp_bytes name;	       /* followed by a NUL; never empty */

	/* Private to this folder. */
	uint32_t sp_values, file_values, line_values, unit;
	uint32_t pcdata_count;
	uint8_t flags, funcdata_count;
	uint64_t pcdata_offset;
};

/* The address of a module's `moduledata` within `range`, or 0. Reads all of the range. */
uint64_t pp_go_module_search(const struct pp_go_image *image, struct pp_go_range range);

/* False if there is no `moduledata` at that address, or its table has an unknown format. */
bool pp_go_table_open(const struct pp_go_image *image, uint64_t module_svma,
		      struct pp_go_table *table_ret);

/* Functions are numbered in the order of their addresses. */
bool pp_go_function_get(const struct pp_go_table *table, uint32_t number,
			struct pp_go_function *function_ret);

/* The function that holds `svma`. A binary search. */
bool pp_go_function_at(const struct pp_go_table *table, uint64_t svma,
		       struct pp_go_function *function_ret);

/* The first function of that name from number `*next` on, which is left after it. */
bool pp_go_function_named(const struct pp_go_table *table, const char *name, uint32_t *next,
			  struct pp_go_function *function_ret);

static inline bool pp_go_function_is(const struct pp_go_function *function, const char *name)
{
	return __builtin_strcmp(function->name.data, name) == 0;
}

/* A value that holds for the instructions before `end_svma`. */
struct pp_go_value {
	int32_t value;
	uint64_t end_svma;
};

/*
 * How far the stack pointer is under its value at the function's entry, before the instruction at
 * `svma`. False for padding, and for C code that Go's linker has placed among its own.
 */
bool pp_go_sp_offset(const struct pp_go_table *table, const struct pp_go_function *function,
		     uint64_t svma, struct pp_go_value *offset_ret);

/* Whether it may set the stack pointer in ways that those offsets do not show. */
bool pp_go_may_write_sp(const struct pp_go_table *table, const struct pp_go_function *function);

/* The source of an instruction, in the innermost inlined function. Empty and 0 if unknown. */
struct pp_bytes pp_go_file(const struct pp_go_table *table, const struct pp_go_function *function,
			   uint64_t svma);
uint32_t pp_go_line(const struct pp_go_table *table, const struct pp_go_function *function,
		    uint64_t svma);

/* The rest serves inlining.c. */

/* The value at `svma` in the function's PCDATA table of that number, or -1. */
int32_t pp_go_pcdata(const struct pp_go_table *table, const struct pp_go_function *function,
		     unsigned number, uint64_t svma);

/*
 * The address of its FUNCDATA of that number, or 0. From Go 1.18 on that counts from `base_svma`.
 */
uint64_t pp_go_funcdata(const struct pp_go_table *table, const struct pp_go_function *function,
			unsigned number, uint64_t base_svma);

/* The name that starts at this offset among the names, with a NUL after it; or an empty one. */
struct pp_bytes pp_go_name(const struct pp_go_table *table, uint32_t offset);

/* The pointer in that word of the `moduledata`, or 0. */
uint64_t pp_go_module_pointer(const struct pp_go_table *table, unsigned word);

#endif
