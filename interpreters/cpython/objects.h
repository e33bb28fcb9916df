/*
 * Reading CPython's objects: str, bytes, tuple and dict. An object is its address in the target.
 * Context: async-signal-safe. Any address may be given.
 */
#ifndef PP_INTERPRETERS_CPYTHON_OBJECTS_H
#define PP_INTERPRETERS_CPYTHON_OBJECTS_H

#include "interpreters/base/function_table.h"
#include "interpreters/cpython/layout.h"

struct pp_cpython_code {
	uint64_t avma;
	uint32_t id;	/* in the function table; 0 if it could not be put there */
	uint32_t units; /* of its bytecode, from 3.11 on */
};

/* A CPython, and the memory that it is read through, for one sample. The rest starts as zeros. */
struct pp_cpython_reading {
	struct pp_cpython *python;
	const struct pp_cpython_layout *layout;
	struct pp_memory *memory;
	struct pp_function_table *functions;
	struct pp_cpython_code codes[16]; /* a cache, since a frame keeps its code alive */
};

enum { PP_OB_TYPE = 8, PP_OB_SIZE = 16, PP_OB_ITEM = 24, PP_TP_NAME = 24 };

/* The word at this offset in an object, or 0. */
static inline uint64_t pp_py_field(const struct pp_cpython_reading *reading, uint64_t object,
				   unsigned offset)
{
	return pp_word_at(reading->memory, object + reading->layout->header_extra + offset);
}

/* From 3.14 on, a frame's references to objects have a tag in their low bits. */
static inline uint64_t pp_py_untag(uint64_t reference)
{
	return reference & ~UINT64_C(3);
}

/* Whether the object's type has this name, which is of at most 23 bytes. */
bool pp_py_is_a(const struct pp_cpython_reading *reading, uint64_t object, const char *type_name);

/* False if it is no str. */
bool pp_py_str(const struct pp_cpython_reading *reading, uint64_t str,
	       struct pp_target_text *text_ret);

/* Whether it is a str of this text, which is ASCII and of at most 23 bytes. */
bool pp_py_str_is(const struct pp_cpython_reading *reading, uint64_t str, const char *text);

struct pp_target_text pp_py_bytes(const struct pp_cpython_reading *reading, uint64_t bytes);

/* The entries of a dict, oldest first. One that was deleted has no key. */
struct pp_py_entries {
	uint64_t first_avma; /* of the first key, which its value follows */
	uint64_t count, size;
};

/* None for a dict that shares its keys, as only those of instances do. */
struct pp_py_entries pp_py_dict_entries(const struct pp_cpython_reading *reading, uint64_t dict);

#endif
