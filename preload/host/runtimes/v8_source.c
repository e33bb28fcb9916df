#include "preload/host/runtimes/v8_source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/code_tables/scope_table.h"

enum { MAX_TABLE_SIZE = 16 << 20, MAX_METHODS = 256, NO_METHOD = MAX_METHODS };

/* V8's SourcePosition. Both of its fields are one too high, so that 0 stands for none. */
static uint32_t script_offset_of(uint64_t position)
{
	return (position >> 1 & ((1 << 30) - 1)) - 1;
}

static uint32_t inlining_of(uint64_t position)
{
	return position >> 31 & UINT16_MAX;
}

/* V8's InliningPosition. */
struct v8_inlining {
	uint64_t call_position;
	int32_t literal; /* the index of the callee; negative for the function that was compiled */
};

/* The state of one call of pp_v8_source_read. */
struct v8_reading {
	struct pp_v8_heap *heap;
	const struct pp_v8_code *code;
	uint64_t literals, inlinings;
	struct pp_code_table file, spellings; /* the second has each method's name and file */
	struct pp_scope_table table;
	uint32_t method_count; /* the first is the one that was compiled */
	struct pp_v8_function methods[MAX_METHODS];
};

static bool is_byte_array(struct pp_v8_heap *heap, uint64_t object)
{
	int type = pp_v8_type(heap, object);

	return type == heap->layout->byte_array_type ||
	       type == heap->layout->trusted_byte_array_type;
}

/* A copy of bytes of the heap, which the caller frees. Empty if they cannot be had. */
static struct pp_bytes copy_of(struct pp_v8_heap *heap, uint64_t avma, size_t size)
{
	void *copy = size > 0 && size <= MAX_TABLE_SIZE ? malloc(size) : NULL;

	return (struct pp_bytes){
		copy, copy && pp_memory_copy(&heap->memory, avma, copy, size) == size ? size : 0
	};
}

static struct pp_bytes copy_of_array(struct pp_v8_heap *heap, uint64_t array)
{
	return copy_of(heap, array + PP_V8_ARRAY_DATA,
		       is_byte_array(heap, array) ? pp_v8_length(heap, array) : 0);
}

/* Append the function as V8 spells it in an event, and then an empty file name. */
static bool spell(struct v8_reading *reading, const struct pp_v8_function *function)
{
	struct pp_code_table *text = &reading->spellings;
	size_t old_size = text->size;
	char place[32];

	pp_code_table_put(text, pp_text_bytes("JS:*"));
	if (function->line == 0 || !pp_v8_put_string(reading->heap, function->name, text)) {
		text->size = old_size;
		return false;
	}
	pp_code_table_put(text, pp_text_bytes(" "));
	pp_v8_put_string(reading->heap, function->script_name, text);
	snprintf(place, sizeof(place), ":%u:%u", function->line, function->column);
	pp_code_table_put_text(text, place);
	pp_code_table_put_text(text, "");
	return true;
}

static uint32_t method_of(struct v8_reading *reading, int32_t literal)
{
	if (literal < 0)
		return 0;
	uint64_t shared = pp_v8_element(reading->heap, reading->literals, literal);
	uint32_t index = 0;

	while (index < reading->method_count && reading->methods[index].shared != shared)
		index++;
	if (index < reading->method_count || index == MAX_METHODS)
		return index;
	if (!pp_v8_function_read(reading->heap, shared, &reading->methods[index]) ||
	    !spell(reading, &reading->methods[index]))
		return NO_METHOD;
	return reading->method_count++;
}

/* `number` counts from 1. */
static bool read_inlining(struct v8_reading *reading, uint32_t number,
			  struct v8_inlining *inlining_ret)
{
	const size_t size = sizeof(*inlining_ret);

	return number * size <= pp_v8_length(reading->heap, reading->inlinings) &&
	       pp_memory_copy(&reading->heap->memory,
			      reading->inlinings + PP_V8_ARRAY_DATA + (number - 1) * size,
			      inlining_ret, size) == size;
}

/*
 * The code from the last place up to `end` is at this source position. A function that cannot be
 * read counts for its caller, with all that was inlined into it.
 */
static void add_place(struct v8_reading *reading, uint64_t position, uint64_t end)
{
	struct pp_scope scopes[PP_MAX_SCOPES], *const scopes_end = scopes + PP_MAX_SCOPES;
	struct pp_scope *scope = scopes_end;
	struct v8_inlining inlining;

	if (end <= reading->table.row_end)
		return;
	for (int steps = 1; inlining_of(position); position = inlining.call_position) {
		if (++steps > PP_MAX_SCOPES ||
		    !read_inlining(reading, inlining_of(position), &inlining)) {
			scope = scopes_end;
			position = 0;
			break;
		}
		uint32_t method = method_of(reading, inlining.literal);

		if (method == NO_METHOD)
			scope = scopes_end;
		else
			*--scope =
				(struct pp_scope){ method, pp_v8_line(reading->heap,
								      &reading->methods[method],
								      script_offset_of(position)) };
	}
	*--scope = (struct pp_scope){ 0, pp_v8_line(reading->heap, &reading->methods[0],
						    script_offset_of(position)) };
	pp_scope_table_add(&reading->table, scope, scopes_end - scope, end);
}

/* A SourcePositionTable: pairs of varints, each the step from the pair before. */
struct v8_positions {
	struct pp_cursor cursor;
	int flag_bits;
	uint64_t offset; /* one too high, since a function is entered at -1 */
	uint64_t position;
};

static struct v8_positions positions_in(const struct v8_reading *reading, struct pp_bytes table)
{
	return (struct v8_positions){ .cursor = pp_cursor_over(table.data, table.size),
				      .flag_bits = reading->heap->layout->position_flag_bits };
}

static bool next_position(struct v8_positions *positions)
{
	positions->offset += pp_cursor_uleb(&positions->cursor) >> positions->flag_bits;
	uint64_t zigzag = pp_cursor_uleb(&positions->cursor);

	positions->position += (zigzag >> 1) ^ -(zigzag & 1);
	return !positions->cursor.failed;
}

/*
 * For bytecode and optimized code. Each position holds until the next, and the first for what
 * comes before it too, less what was inlined there. False if the table is not this code's.
 */
static bool add_positions(struct v8_reading *reading, struct pp_bytes table)
{
	struct v8_positions positions = positions_in(reading, table);
	uint64_t early = reading->code->is_bytecode, size = reading->code->size + early;
	struct pp_scope prologue = { 0, reading->methods[0].line };
	bool is_first = true;
	uint64_t position = 0;

	for (; next_position(&positions); position = positions.position, is_first = false) {
		uint64_t offset = PP_MAX(positions.offset + early, 1) - 1;

		if (offset > size)
			return false;
		if (is_first)
			pp_scope_table_add(&reading->table, &prologue, 1, offset);
		else
			add_place(reading, position, offset);
	}
	add_place(reading, position, size);
	return true;
}

bool pp_v8_bytecode_sizes_at(struct pp_bytes bytes, struct pp_v8_bytecode_sizes *sizes_ret)
{
	// Every version begins with four prefixes, and breakpoints with 0 to 4 operands.
	static const uint8_t starts[3][9] = { { 1, 1, 1, 1, 1, 2, 3, 4, 5 },
					      { 1, 1, 1, 1, 1, 3, 5, 7, 9 },
					      { 1, 1, 1, 1, 1, 5, 9, 13, 17 } };
	const size_t length = sizeof(*starts);
	const uint8_t *rows = bytes.data;

	if (bytes.size < length || memcmp(rows, starts[0], length) != 0)
		return false;
	for (size_t count = length; count <= UINT8_MAX + 1 && 3 * count <= bytes.size; count++) {
		if (memcmp(rows + count, starts[1], length) == 0 &&
		    memcmp(rows + 2 * count, starts[2], length) == 0) {
			*sizes_ret = (struct pp_v8_bytecode_sizes){ rows, count };
			return true;
		}
	}
	return false;
}

/* Pass over one bytecode. A prefix of 0 or 1 widens the operands of the next. */
static void skip_bytecode(struct pp_cursor *bytecodes, struct pp_v8_bytecode_sizes sizes)
{
	size_t opcode = pp_cursor_u8(bytecodes), row = opcode < 2 ? opcode + 1 : 0;

	if (row > 0)
		opcode = pp_cursor_u8(bytecodes);
	if (opcode < sizes.count)
		pp_cursor_take(bytecodes, sizes.rows[row * sizes.count + opcode] - UINT64_C(1));
	else
		pp_cursor_fail(bytecodes);
}

/*
 * Baseline code has the length of its prologue and then of the code for each bytecode. The
 * positions are the bytecode's. False if the lengths and the bytecodes do not end together.
 */
static bool add_baseline(struct v8_reading *reading, struct pp_bytes length_table, uint64_t array)
{
	struct pp_v8_heap *heap = reading->heap;
	struct pp_v8_bytecode_sizes sizes = reading->code->bytecode_sizes();
	struct pp_bytes program =
		copy_of(heap, array + heap->layout->bytecode_data, pp_v8_length(heap, array));
	struct pp_bytes table =
		copy_of_array(heap, pp_v8_field(heap, array, heap->layout->bytecode_positions));
	struct pp_cursor lengths = pp_cursor_over(length_table.data, length_table.size);
	struct pp_cursor bytecodes = pp_cursor_over(program.data, program.size);
	struct v8_positions next = positions_in(reading, table);
	bool has_next = next_position(&next);
	uint64_t end = 0, position = 0;

	// Offsets are one too high here too, so the prologue's is 0.
	for (uint64_t offset = 0; lengths.left > 0 && !bytecodes.failed;) {
		for (; has_next && next.offset <= offset; has_next = next_position(&next))
			position = next.position;
		end += pp_cursor_uleb(&lengths);
		add_place(reading, position, PP_MIN(end, reading->code->size));
		if (offset > 0)
			skip_bytecode(&bytecodes, sizes);
		offset = program.size - bytecodes.left + 1;
	}
	free((void *)program.data);
	free((void *)table.data);
	return !lengths.failed && !bytecodes.failed && bytecodes.left == 0 &&
	       end <= reading->code->size;
}

/* The Code of the instructions at `avma`. At first it held them; now an InstructionStream does. */
static uint64_t code_object(struct pp_v8_heap *heap, uint64_t avma)
{
	uint64_t object = avma - heap->layout->instructions;

	if (pp_v8_type(heap, object) == heap->layout->instruction_stream_type)
		object = pp_v8_field(heap, object, sizeof(uint64_t));
	return pp_v8_type(heap, object) == heap->layout->code_type ? object : 0;
}

static bool add_machine_code(struct v8_reading *reading)
{
	struct pp_v8_heap *heap = reading->heap;
	const struct pp_v8_heap_layout *layout = heap->layout;
	uint64_t object = code_object(heap, reading->code->avma);
	uint64_t data = pp_v8_field(heap, object, layout->code_data);
	// Under --interpreted-frames-native-stack, an InterpreterData leads to the bytecode.
	uint64_t array = pp_v8_type(heap, data) == layout->bytecode_type
				 ? data
				 : pp_v8_field(heap, data, sizeof(uint64_t));
	struct pp_bytes table = copy_of_array(
		heap, pp_v8_field(heap, object, layout->code_data + (int)sizeof(uint64_t)));
	bool is_read;

	if (pp_v8_type(heap, array) == layout->bytecode_type) {
		is_read = add_baseline(reading, table, array);
	} else {
		uint64_t inlinings = pp_v8_element(heap, data, layout->inlinings_index);

		reading->literals = pp_v8_element(heap, data, layout->literals_index);
		reading->inlinings = is_byte_array(heap, inlinings) ? inlinings : 0;
		is_read = add_positions(reading, table);
	}
	free((void *)table.data);
	return is_read;
}

static bool add_bytecode(struct v8_reading *reading)
{
	struct pp_v8_heap *heap = reading->heap;
	uint64_t array = reading->code->avma - heap->layout->bytecode_data;

	if (pp_v8_type(heap, array) != heap->layout->bytecode_type)
		return false;
	struct pp_bytes table =
		copy_of_array(heap, pp_v8_field(heap, array, heap->layout->bytecode_positions));
	bool is_read = add_positions(reading, table);

	free((void *)table.data);
	return is_read;
}

static bool ends_with(struct pp_bytes text, const char *end, size_t length)
{
	return text.size >= length &&
	       memcmp((const char *)text.data + text.size - length, end, length) == 0;
}

/* Whether a colon and a number come before the last `tail` bytes. */
static bool has_number_before(struct pp_bytes text, size_t tail)
{
	const char *start = text.data, *end = start + text.size - tail, *at = end;

	while (at > start && at[-1] >= '0' && at[-1] <= '9')
		at--;
	return at < end && at > start && at[-1] == ':';
}

/* The top level of a script has no place of its own, and starts where the script does. */
static void add_column(const struct pp_v8_function *function, struct pp_bytes spelling,
		       struct pp_code_table *name)
{
	char place[32];

	snprintf(place, sizeof(place), ":%u:%u", function->line ?: function->line_offset + 1U,
		 function->line ? function->column : function->column_offset + 1U);
	const char *column = strrchr(place, ':');

	if (!ends_with(spelling, place, column - place) ||
	    has_number_before(spelling, column - place))
		return;
	pp_code_table_put(name, spelling);
	pp_code_table_put(name, pp_text_bytes(column));
}

static void put_inlines(const struct v8_reading *reading, struct pp_bytes name,
			struct pp_code_table *inlines)
{
	if (reading->spellings.has_failed || reading->table.rows.has_failed ||
	    memchr(name.data, 0, name.size))
		return;
	pp_code_table_put_number(inlines, reading->method_count);
	pp_code_table_put(inlines, name);
	pp_code_table_put_text(inlines, "");
	pp_code_table_put_text(inlines, "");
	pp_code_table_put(inlines, pp_code_table_bytes(&reading->spellings));
	pp_code_table_put(inlines, pp_code_table_bytes(&reading->table.rows));
}

static void read_source(struct v8_reading *reading, struct pp_v8_source *source)
{
	const struct pp_v8_code *code = reading->code;

	add_column(&reading->methods[0], code->name, &source->name);
	// perf needs a file in each row. Bytecode does not go to perf, and there is much of it.
	if (!code->is_bytecode)
		pp_v8_put_string(reading->heap, reading->methods[0].script_name, &reading->file);
	pp_code_table_put_text(&reading->file, "");
	reading->table.file = reading->file.has_failed ? "" : (const char *)reading->file.bytes;
	if (!(code->is_bytecode ? add_bytecode(reading) : add_machine_code(reading)))
		return;
	pp_scope_table_flush(&reading->table);
	source->lines = reading->table.lines;
	reading->table.lines = (struct pp_code_table){ 0 };
	if (reading->inlinings && pp_v8_length(reading->heap, reading->inlinings) > 0)
		put_inlines(reading,
			    source->name.size ? pp_code_table_bytes(&source->name) : code->name,
			    &source->inlines);
}

struct pp_v8_source pp_v8_source_read(struct pp_v8_heap *heap, const struct pp_v8_code *code)
{
	struct pp_v8_source source = { 0 };
	// V8 compiles a function when it is first called, which may be on a nearly full stack.
	struct v8_reading *reading = malloc(sizeof(*reading));

	if (!reading)
		return source;
	memset(reading, 0, offsetof(struct v8_reading, methods));
	reading->heap = heap;
	reading->code = code;
	reading->method_count = 1;
	if (pp_v8_function_read(heap, code->shared, &reading->methods[0]))
		read_source(reading, &source);
	pp_code_table_free(&reading->file);
	pp_code_table_free(&reading->spellings);
	pp_code_table_free(&reading->table.rows);
	pp_code_table_free(&reading->table.lines);
	free(reading);
	return source;
}

void pp_v8_source_free(struct pp_v8_source *source)
{
	pp_code_table_free(&source->name);
	pp_code_table_free(&source->lines);
	pp_code_table_free(&source->inlines);
}
