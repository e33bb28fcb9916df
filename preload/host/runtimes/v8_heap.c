#include "preload/host/runtimes/v8_heap.h"

/* The low bits of a word tell a pointer, and a weak one, from an integer in the upper half. */
enum { POINTER_TAG = 1, TAG_MASK = 3, INTEGER_SHIFT = 32 };

/* Offsets that are the same in every version that is read. */
enum {
	MAP_INSTANCE_TYPE = 12,
	ARRAY_LENGTH = 8,
	STRING_LENGTH = 12,
	STRING_FIRST = 16,  /* its characters, first half, parent or actual string */
	STRING_SECOND = 24, /* its external characters, second half or offset in its parent */
	SCRIPT_NAME = 16,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_COLUMN_OFFSET = 32,
	SCRIPT_LINE_ENDS = 56,
};

/* The bits of a string's instance type. */
enum {
	SEQUENTIAL_STRING = 0,
	CONS_STRING = 1,
	EXTERNAL_STRING = 2,
	SLICED_STRING = 3,
	THIN_STRING = 5,
	REPRESENTATION_MASK = 7,
	IS_ONE_BYTE = 8,
	IS_UNCACHED = 16,
	FIRST_OTHER_TYPE = 128,
};

enum { NO_TYPE = -2, MAX_STRING_LENGTH = 1024, MAX_STRING_PARTS = 64 };

/* All ones, which is no integer and points to nothing, if it cannot be read. */
static uint64_t word_at(struct pp_v8_heap *heap, uint64_t object, int64_t offset)
{
	uint64_t word;

	return object && pp_memory_word(&heap->memory, object + offset, &word) ? word : UINT64_MAX;
}

static bool read_integer(struct pp_v8_heap *heap, uint64_t object, int64_t offset,
			 int32_t *value_ret)
{
	uint64_t word = word_at(heap, object, offset);

	*value_ret = (int32_t)(word >> INTEGER_SHIFT);
	return (uint32_t)word == 0;
}

uint64_t pp_v8_field(struct pp_v8_heap *heap, uint64_t object, int64_t offset)
{
	uint64_t word = word_at(heap, object, offset);

	return (word & POINTER_TAG) && word % sizeof(word) <= TAG_MASK ? word & ~(uint64_t)TAG_MASK
								       : 0;
}

int pp_v8_type(struct pp_v8_heap *heap, uint64_t object)
{
	uint64_t map = pp_v8_field(heap, object, 0);
	uint16_t type;

	return map && pp_memory_copy(&heap->memory, map + MAP_INSTANCE_TYPE, &type, sizeof(type)) ==
				       sizeof(type)
		       ? type
		       : NO_TYPE;
}

/* Later versions have a plain number of 32 bits in place of the tagged one. */
uint32_t pp_v8_length(struct pp_v8_heap *heap, uint64_t array)
{
	uint64_t word = word_at(heap, array, ARRAY_LENGTH);
	uint32_t length = (uint32_t)word ?: word >> INTEGER_SHIFT;

	return length <= INT32_MAX ? length : 0;
}

static int64_t element_offset(uint32_t index)
{
	return PP_V8_ARRAY_DATA + (int64_t)index * (int64_t)sizeof(uint64_t);
}

uint64_t pp_v8_element(struct pp_v8_heap *heap, uint64_t array, uint32_t index)
{
	return index < pp_v8_length(heap, array) ? pp_v8_field(heap, array, element_offset(index))
						 : 0;
}

/* Negative if it is no string. */
static int64_t string_length(struct pp_v8_heap *heap, uint64_t string)
{
	int type = pp_v8_type(heap, string);

	return type >= 0 && type < FIRST_OTHER_TYPE
		       ? (int32_t)(word_at(heap, string, STRING_LENGTH - 4) >> 32)
		       : -1;
}

/* A stretch of a string, in UTF-16 code units. */
struct v8_slice {
	uint64_t string;
	uint32_t start, length;
};

static bool copy_characters(struct pp_v8_heap *heap, uint64_t avma, int type, struct v8_slice slice,
			    uint16_t *units_ret)
{
	size_t width = type & IS_ONE_BYTE ? 1 : 2, size = slice.length * width;

	if (pp_memory_copy(&heap->memory, avma + slice.start * width, units_ret, size) != size)
		return false;
	for (size_t i = slice.length; width == 1 && i-- > 0;)
		units_ret[i] = ((const uint8_t *)units_ret)[i];
	return true;
}

/* Strings form trees, of which `*budget` more nodes may be visited. */
static bool copy_slice(struct pp_v8_heap *heap, struct v8_slice slice, uint16_t *units_ret,
		       int *budget)
{
	if (slice.length == 0)
		return true;
	if (--*budget < 0 ||
	    string_length(heap, slice.string) < (int64_t)slice.start + slice.length)
		return false;
	uint64_t string = slice.string;
	int type = pp_v8_type(heap, string);
	int32_t offset = 0;

	switch (type & REPRESENTATION_MASK) {
	case SEQUENTIAL_STRING:
		return copy_characters(heap, string + STRING_FIRST, type, slice, units_ret);
	case EXTERNAL_STRING:
		return !(type & IS_UNCACHED) &&
		       copy_characters(heap, word_at(heap, string, STRING_SECOND), type, slice,
				       units_ret);
	case SLICED_STRING:
		if (!read_integer(heap, string, STRING_SECOND, &offset) || offset < 0)
			return false;
		__attribute__((fallthrough));
	case THIN_STRING:
		slice.string = pp_v8_field(heap, string, STRING_FIRST);
		slice.start += offset;
		return copy_slice(heap, slice, units_ret, budget);
	case CONS_STRING:
		break;
	default:
		return false;
	}
	struct v8_slice left = { pp_v8_field(heap, string, STRING_FIRST), slice.start, 0 };
	int64_t split = string_length(heap, left.string);

	if (split < 0)
		return false;
	left.length = PP_MIN(split - PP_MIN(split, (int64_t)slice.start), (int64_t)slice.length);
	struct v8_slice right = { pp_v8_field(heap, string, STRING_SECOND),
				  slice.start + left.length - split, slice.length - left.length };

	return copy_slice(heap, left, units_ret, budget) &&
	       copy_slice(heap, right, units_ret + left.length, budget);
}

static size_t encode_utf8(uint32_t point, uint8_t *bytes_ret)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	bytes_ret[0] = leads[more] | point >> 6 * more;
	for (size_t i = 1; i <= more; i++)
		bytes_ret[i] = 0x80 | (point >> 6 * (more - i) & 0x3f);
	return more + 1;
}

bool pp_v8_put_string(struct pp_v8_heap *heap, uint64_t string, struct pp_code_table *text)
{
	enum { SURROGATE_MASK = 0xfc00, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };
	uint16_t units[MAX_STRING_LENGTH];
	int64_t length = string_length(heap, string);
	int budget = MAX_STRING_PARTS;

	if (length < 0 || length > MAX_STRING_LENGTH ||
	    !copy_slice(heap, (struct v8_slice){ string, 0, length }, units, &budget))
		return false;
	for (int64_t i = 0; i < length; i++) {
		uint32_t point = units[i] ?: ' ';
		uint8_t bytes[4];

		if ((point & SURROGATE_MASK) == HIGH_SURROGATE && i + 1 < length &&
		    (units[i + 1] & SURROGATE_MASK) == LOW_SURROGATE)
			point = 0x10000 + ((point - HIGH_SURROGATE) << 10) +
				(units[++i] - LOW_SURROGATE);
		pp_code_table_put(text, (struct pp_bytes){ bytes, encode_utf8(point, bytes) });
	}
	return true;
}

/* The position of the character that ends a line, counted from 0; or -1. */
static int32_t line_end(struct pp_v8_heap *heap, const struct pp_v8_function *function,
			uint32_t index)
{
	int32_t end;

	return read_integer(heap, function->line_ends, element_offset(index), &end) ? end : -1;
}

/* The script's `line_count` if the position lies past its end. */
static uint32_t line_index(struct pp_v8_heap *heap, const struct pp_v8_function *function,
			   uint32_t position)
{
	uint32_t low = 0, high = function->line_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (line_end(heap, function, middle) < (int64_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t pp_v8_line(struct pp_v8_heap *heap, const struct pp_v8_function *function,
		    uint32_t position)
{
	uint32_t index = line_index(heap, function, position);

	return index < function->line_count ? PP_MAX((int64_t)index + function->line_offset + 1, 0)
					    : 0;
}

static void set_start(struct pp_v8_heap *heap, struct pp_v8_function *function, int32_t position)
{
	uint32_t index = line_index(heap, function, position);

	function->line = pp_v8_line(heap, function, position);
	function->column = index > 0 ? (int64_t)position - line_end(heap, function, index - 1)
				     : (int64_t)position + function->column_offset + 1;
}

/*
 * A function's ScopeInfo has its variables' names, or one table if there are many, and a word for
 * each variable. Then come its name, an integer, and any name that the parser inferred for it.
 * Its start and end follow those, or in later versions the count of variables.
 */
static void read_scope(struct pp_v8_heap *heap, uint64_t scope, struct pp_v8_function *function)
{
	enum { WORD = sizeof(uint64_t), MAX_INLINED_NAMES = 75 };
	const struct pp_v8_heap_layout *layout = heap->layout;
	int64_t count_at = WORD * (1 + (int64_t)layout->local_count_index);
	int32_t count, slot, start;

	if (pp_v8_type(heap, scope) != layout->scope_info_type ||
	    !read_integer(heap, scope, count_at, &count) || count < 0)
		return;
	int64_t name_at = WORD * (1 + (int64_t)layout->locals_index + count +
				  (count < MAX_INLINED_NAMES ? count : 1));
	bool is_start_early = layout->locals_index > layout->local_count_index + 1;
	uint64_t name = pp_v8_field(heap, scope, name_at);
	uint64_t inferred = pp_v8_field(heap, scope, name_at + 2 * (int64_t)WORD);

	if (string_length(heap, name) <= 0 && string_length(heap, inferred) >= 0)
		name = inferred;
	if (string_length(heap, name) < 0 || !read_integer(heap, scope, name_at + WORD, &slot) ||
	    !read_integer(heap, scope,
			  is_start_early ? count_at + WORD : name_at + 3 * (int64_t)WORD, &start) ||
	    start < 0)
		return;
	function->name = name;
	set_start(heap, function, start);
}

bool pp_v8_function_read(struct pp_v8_heap *heap, uint64_t shared,
			 struct pp_v8_function *function_ret)
{
	// The ScopeInfo and the script are two words apart, and later versions have a word before.
	enum { FIRST_SCRIPT_OFFSET = 32, SCRIPT_TO_SCOPE = -16 };
	struct pp_v8_function function = { .shared = shared };
	int64_t offset = FIRST_SCRIPT_OFFSET;

	if (pp_v8_type(heap, pp_v8_field(heap, shared, offset)) != heap->layout->script_type)
		offset += sizeof(uint64_t);
	function.script = pp_v8_field(heap, shared, offset);
	function.script_name = pp_v8_field(heap, function.script, SCRIPT_NAME);
	function.line_ends = pp_v8_field(heap, function.script, SCRIPT_LINE_ENDS);
	function.line_count = pp_v8_length(heap, function.line_ends);
	if (pp_v8_type(heap, function.script) != heap->layout->script_type ||
	    function.line_count == 0 || line_end(heap, &function, 0) < 0 ||
	    !read_integer(heap, function.script, SCRIPT_LINE_OFFSET, &function.line_offset) ||
	    !read_integer(heap, function.script, SCRIPT_COLUMN_OFFSET, &function.column_offset))
		return false;
	read_scope(heap, pp_v8_field(heap, shared, offset + SCRIPT_TO_SCOPE), &function);
	*function_ret = function;
	return true;
}
