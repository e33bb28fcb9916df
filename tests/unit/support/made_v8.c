#include "tests/unit/support/made_v8.h"

#include "format/stream/encode.h"

enum { BASE = 0x10000000, WORDS = 4096 };
enum { ODDBALL = 131, SCRIPT, SCOPE_INFO, BYTECODE, CODE, STREAM, BYTE_ARRAY, OTHER };
enum { CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, ONE_BYTE = 8 };

static const struct pp_v8_heap_layout layouts[] = {
	{ SCRIPT, SCOPE_INFO, BYTECODE, CODE, -1, BYTE_ARRAY, -1, 56, 32, 128, 16, 2, 7, 2, 3, 1 },
	{ SCRIPT, SCOPE_INFO, BYTECODE, CODE, STREAM, -1, BYTE_ARRAY, 64, 24, 32, 8, 3, 8, 2, 5,
	  2 },
};

static uint64_t words[WORDS];
static size_t used;
static bool is_late;
static const struct pp_v8_heap_layout *layout;

struct pp_v8_heap *pp_made_v8_heap(bool late)
{
	static const struct pp_target target = { .stack = { (uint8_t *)words, BASE,
							    sizeof(words) } };
	static struct pp_v8_heap heap;

	memset(words, 0, sizeof(words));
	used = 0;
	is_late = late;
	layout = &layouts[late];
	heap = (struct pp_v8_heap){ { .target = &target }, layout };
	return &heap;
}

static uint64_t *at(uint64_t object, size_t offset)
{
	return &words[(object + offset - BASE) / 8];
}

static uint64_t integer(int32_t value)
{
	return (uint64_t)(uint32_t)value << 32;
}

/* Each has a map of its own. */
static uint64_t object_of(int type, size_t size)
{
	uint64_t map = BASE + 8 * used, object = map + 16;

	used += 2 + (size + 7) / 8;
	g_assert(used <= WORDS);
	*at(map, 8) = integer(type);
	*at(object, 0) = map + 1;
	return object;
}

/* A string has its length in the same place. */
static uint64_t array_of(int type, uint32_t length, const void *data, size_t size)
{
	uint64_t array = object_of(type, 16 + size);

	*at(array, 8) = integer(length);
	memcpy(at(array, 16), data, size);
	return array;
}

static uint64_t flat_string(const char *text)
{
	return array_of(ONE_BYTE, strlen(text), text, strlen(text));
}

uint64_t pp_made_v8_string(GRand *random, const uint16_t *units, uint32_t length)
{
	uint32_t cut = g_rand_int_range(random, 0, length + 1);
	uint64_t fields[2] = { 0 };
	uint16_t longer[64] = { 'x', 'y' };
	uint8_t narrow[G_N_ELEMENTS(longer)];
	bool is_narrow = true;

	switch (length < G_N_ELEMENTS(longer) - 2 && used < 200 ? g_rand_int_range(random, 0, 7)
								: 0) {
	case CONS:
		fields[0] = pp_made_v8_string(random, units, cut) + 1;
		fields[1] = pp_made_v8_string(random, units + cut, length - cut) + 1;
		return array_of(CONS, length, fields, sizeof(fields));
	case EXTERNAL:
		fields[1] = array_of(OTHER, 0, units, sizeof(*units) * length) + 16;
		return array_of(EXTERNAL, length, fields, sizeof(fields));
	case SLICED:
		memcpy(longer + 2, units, sizeof(*units) * length);
		fields[0] = pp_made_v8_string(random, longer, length + 3) + 1;
		fields[1] = integer(2);
		return array_of(SLICED, length, fields, sizeof(fields));
	case THIN:
		fields[0] = pp_made_v8_string(random, units, length) + 1;
		return array_of(THIN, length, fields, sizeof(fields));
	default:
		for (uint32_t i = 0; i < length; i++) {
			narrow[i] = units[i];
			is_narrow &= narrow[i] == units[i];
		}
		return is_narrow ? array_of(ONE_BYTE, length, narrow, length)
				 : array_of(0, length, units, sizeof(*units) * length);
	}
}

static uint32_t start_of(uint32_t line)
{
	return (line - 1) * PP_MADE_V8_LINE_LENGTH;
}

uint64_t pp_made_v8_function(const char *name, const char *script_name, uint32_t line,
			     uint32_t locals)
{
	size_t name_at =
		8 * (size_t)(1 + layout->locals_index + locals + (locals < 75 ? locals : 1));
	uint64_t shared = object_of(OTHER, 48), script = object_of(SCRIPT, 64);
	uint64_t scope = object_of(SCOPE_INFO, name_at + 40), ends[100];
	bool is_inferred = strchr(name, '.');

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
		ends[i] = integer(start_of(i + 2) - 1);
	*at(script, 16) = flat_string(script_name) + 1;
	*at(script, 56) = array_of(OTHER, G_N_ELEMENTS(ends), ends, sizeof(ends)) + 1;
	*at(scope, 24) = integer(locals);
	*at(scope, name_at) = flat_string(is_inferred ? "" : name) + 1;
	*at(scope, name_at + 16) = (is_inferred ? flat_string(name) : object_of(ODDBALL, 8)) + 1;
	*at(scope, is_late ? 32 : name_at + 24) = integer(start_of(line) + 2);
	*at(shared, is_late ? 24 : 16) = scope + 1;
	*at(shared, is_late ? 40 : 32) = script + 1;
	return shared;
}

static uint64_t source_position(struct pp_made_v8_position position)
{
	// Both ends of a line are tried.
	uint64_t offset =
		start_of(position.line) + (position.offset & 1) * (PP_MADE_V8_LINE_LENGTH - 1);

	return (uint64_t)position.inlining << 31 | (offset + 1) << 1;
}

static uint64_t position_table(const struct pp_made_v8_position *positions, size_t count)
{
	uint8_t bytes[1024], *end = bytes;
	uint64_t position = 0;
	int32_t offset = -1;

	for (size_t i = 0; i < count; i++) {
		int64_t step = source_position(positions[i]) - position;

		end = pp_put_uleb(
			end, (positions[i].offset - offset) << layout->position_flag_bits | i % 2);
		end = pp_put_uleb(end, (uint64_t)step << 1 ^ -(uint64_t)(step < 0));
		offset = positions[i].offset;
		position += step;
	}
	return array_of(BYTE_ARRAY, end - bytes, bytes, end - bytes);
}

static struct pp_v8_bytecode_sizes bytecode_sizes(void)
{
	static const uint8_t rows[] = { 1, 1, 1, 1, 1, 2, 3, 4, 5, 2, 1, 1, 1,	1,  1,
					3, 5, 7, 9, 3, 1, 1, 1, 1, 1, 5, 9, 13, 17, 5 };
	struct pp_v8_bytecode_sizes sizes = { 0 };

	pp_v8_bytecode_sizes_at((struct pp_bytes){ rows, sizeof(rows) }, &sizes);
	return sizes;
}

static struct pp_v8_code code_of(uint64_t avma, uint64_t size, uint64_t shared)
{
	return (struct pp_v8_code){
		avma, size, shared, false, pp_text_bytes("JS:*outer a.js:5"), bytecode_sizes
	};
}

struct pp_v8_code pp_made_v8_bytecode(uint64_t shared, const struct pp_made_v8_position *positions,
				      size_t count)
{
	uint64_t array = object_of(BYTECODE, layout->bytecode_data + PP_MADE_V8_CODE_SIZE);
	struct pp_v8_code code =
		code_of(array + layout->bytecode_data, PP_MADE_V8_CODE_SIZE, shared);

	*at(array, 8) = integer(PP_MADE_V8_CODE_SIZE);
	*at(array, layout->bytecode_positions) = position_table(positions, count) + 1;
	memset((uint8_t *)at(code.avma, 0) + 1, 9, PP_MADE_V8_CODE_SIZE - 1);
	code.is_bytecode = true;
	return code;
}

static struct pp_v8_code machine_code(uint64_t shared, uint64_t size, uint64_t data, uint64_t table)
{
	uint64_t code = object_of(CODE, 32), holder = is_late ? object_of(STREAM, 16) : code;

	*at(holder, 8) = is_late ? code + 1 : 0;
	*at(code, layout->code_data) = data + 1;
	*at(code, layout->code_data + 8) = table + 1;
	return code_of(holder + layout->instructions, size, shared);
}

struct pp_v8_code pp_made_v8_baseline(const struct pp_v8_code *bytecode)
{
	uint8_t lengths[PP_MADE_V8_CODE_SIZE / 2];

	memset(lengths, 3, sizeof(lengths));
	lengths[0] = 7;
	return machine_code(bytecode->shared, 4 + 3 * sizeof(lengths),
			    bytecode->avma - layout->bytecode_data,
			    array_of(BYTE_ARRAY, sizeof(lengths), lengths, sizeof(lengths)));
}

struct pp_v8_code pp_made_v8_optimized(uint64_t shared, const struct pp_made_v8_position *positions,
				       size_t count, const struct pp_made_v8_inlining *inlinings,
				       size_t inlining_count)
{
	enum { MOST = 8, WEAK_TAG = 3 };
	uint64_t literals[MOST], calls[MOST][2], data[9] = { 0 };

	for (size_t i = 0; i < inlining_count; i++) {
		literals[i] = inlinings[i].shared + WEAK_TAG;
		calls[i][0] = source_position(inlinings[i].call);
		calls[i][1] = inlinings[i].shared ? i : UINT32_MAX;
	}
	data[layout->literals_index] =
		array_of(OTHER, inlining_count, literals, 8 * inlining_count) + 1;
	data[layout->inlinings_index] =
		array_of(BYTE_ARRAY, 16 * inlining_count, calls, 16 * inlining_count) + 1;
	return machine_code(shared, PP_MADE_V8_CODE_SIZE,
			    array_of(OTHER, G_N_ELEMENTS(data), data, sizeof(data)),
			    position_table(positions, count));
}

static bool has_sound_lines(struct pp_v8_heap *heap, const struct pp_v8_code *code)
{
	struct pp_v8_source source = pp_v8_source_read(heap, code);
	struct pp_cursor rows = pp_cursor_over(source.lines.bytes, source.lines.size);

	for (int64_t offset = -1; rows.left > 0;) {
		int64_t next = pp_cursor_uleb(&rows);

		pp_cursor_uleb(&rows);
		pp_cursor_string(&rows);
		g_assert(!rows.failed && next > offset && next <= (int64_t)code->size);
		offset = next;
	}
	pp_v8_source_free(&source);
	return source.lines.size > 0;
}

unsigned pp_made_v8_read_damaged(struct pp_bytes input)
{
	struct pp_cursor damage = pp_cursor_over(input.data, input.size);
	struct pp_v8_heap *heap = pp_made_v8_heap(pp_cursor_u8(&damage) % 2);
	g_autoptr(GRand) random = g_rand_new_with_seed(pp_cursor_u8(&damage));
	uint64_t string = pp_made_v8_string(random, (const uint16_t[]){ 'a', 0x4e2d, 'b', 'c' }, 4);
	uint64_t outer = pp_made_v8_function("outer", "a.js", 5, 1);
	const struct pp_made_v8_position plain[] = { { -1, 5, 0 }, { 4, 6, 0 }, { 10, 9, 0 } };
	const struct pp_made_v8_position nested[] = { { 3, 6, 0 }, { 9, 21, 1 }, { 30, 7, 2 } };
	const struct pp_made_v8_inlining inlinings[] = {
		{ pp_made_v8_function("a.b", "b.js", 20, 0), { 0, 6, 0 } }, { 0, { 0, 22, 1 } }
	};
	struct pp_v8_code bytecode = pp_made_v8_bytecode(outer, plain, 3),
			  baseline = pp_made_v8_baseline(&bytecode);
	struct pp_v8_code optimized = pp_made_v8_optimized(outer, nested, 3, inlinings, 2);
	struct pp_code_table text = { 0 };

	// Each change is to one byte, or makes a word point somewhere else in the heap.
	while (damage.left > 0) {
		size_t offset = pp_cursor_u16(&damage) % (8 * used), value = pp_cursor_u16(&damage);

		if (value & 1)
			words[offset / 8] = BASE + 8 * (value / 2 % used) + 1;
		else
			((uint8_t *)words)[offset] = value / 2;
	}
	pp_v8_put_string(heap, string, &text);
	pp_code_table_free(&text);
	return has_sound_lines(heap, &bytecode) + has_sound_lines(heap, &baseline) +
	       has_sound_lines(heap, &optimized);
}
