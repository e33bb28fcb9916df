#include "interpreters/hotspot/methods.h"

#include <string.h>

#include "interpreters/base/function_table.h"

enum { HAS_LINE_TABLE = 1, MAX_LINE_ENTRIES = 1 << 16 };

/* A Symbol's text, which is empty if there is none. */
static struct pp_target_text text_of(const struct pp_hotspot_reading *reading, uint64_t symbol)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;

	return (struct pp_target_text){
		.avma = symbol + layout->symbol.body,
		.length = pp_hotspot_number(reading, symbol + layout->symbol.length, 2),
	};
}

/* The entries of a ConstantPool follow it. JDK 8 has a tag in the lowest bit of some. */
static struct pp_target_text constant_at(const struct pp_hotspot_reading *reading, uint64_t pool,
					 uint32_t index)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;

	if (index == 0 || index >= pp_hotspot_number(reading, pool + layout->pool.length, 4))
		return (struct pp_target_text){ 0 };
	return text_of(reading, pp_hotspot_word(reading, pool + layout->pool.size +
								 index * sizeof(uint64_t)) &
					~UINT64_C(1));
}

bool pp_java_constant_is(const struct pp_hotspot_reading *reading, uint64_t pool, uint32_t index,
			 const char *text)
{
	struct pp_target_text constant = constant_at(reading, pool, index);
	size_t size = strlen(text);
	char found[16];

	return constant.length == size && size <= sizeof(found) &&
	       pp_memory_copy(reading->memory, constant.avma, found, size) == size &&
	       memcmp(found, text, size) == 0;
}

bool pp_java_method_is_named(const struct pp_hotspot_reading *reading, uint64_t avma,
			     const char *name)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;
	uint64_t body = pp_hotspot_word(reading, avma + layout->method.const_method);

	return pp_java_constant_is(
		reading, pp_hotspot_word(reading, body + layout->const_method.constants),
		pp_hotspot_number(reading, body + layout->const_method.name_index, 2), name);
}

static uint32_t source_file_index(const struct pp_hotspot_reading *reading, uint64_t pool,
				  uint64_t klass)
{
	const struct pp_hotspot_variants *variants = &reading->jvm->variants;

	if (variants->pool_source_file != PP_HOTSPOT_ABSENT)
		return pp_hotspot_number(reading, pool + variants->pool_source_file, 2);
	/* This counts in the class's newest pool, which a redefined method does not have. */
	return variants->klass_source_file != PP_HOTSPOT_ABSENT &&
			       pp_hotspot_word(reading,
					       klass + reading->jvm->layout.klass.constants) == pool
		       ? pp_hotspot_number(reading, klass + variants->klass_source_file, 2)
		       : 0;
}

/*
 * When a class is unloaded or redefined, the next may get every one of its addresses, and the JVM
 * counts neither where we can read it. So the key is made of the texts themselves.
 */
static bool find_function(const struct pp_hotspot_reading *reading,
			  const struct pp_target_function *function, uint32_t *id_ret)
{
	struct pp_function_table *table = &reading->process->functions;
	uint64_t key = PP_RUNTIME_HOTSPOT;

	for (size_t i = 0; i < PP_TEXT_LINES; i++) {
		if (!pp_target_text_hash(reading->memory, function->texts[i], &key))
			return false;
	}
	*id_ret = pp_function_recall(table, key)
			  ?: pp_function_intern(table, reading->memory, function, key);
	return true;
}

/* The bytecode follows the ConstMethod, and the table of lines follows that. */
bool pp_java_method_read(const struct pp_hotspot_reading *reading, uint64_t avma,
			 struct pp_java_method *method_ret)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;
	uint64_t body = pp_hotspot_word(reading, avma + layout->method.const_method);
	uint64_t pool = pp_hotspot_word(reading, body + layout->const_method.constants);
	uint32_t name = pp_hotspot_number(reading, body + layout->const_method.name_index, 2);
	uint64_t flags = pp_hotspot_number(reading, body + layout->const_method.flags, 2);
	uint64_t size = pp_hotspot_number(reading, body + layout->const_method.code_size, 2);
	uint64_t klass = pp_hotspot_word(reading, pool + layout->pool.holder);
	uint64_t newest_pool = pp_hotspot_word(reading, klass + layout->klass.constants);
	struct pp_target_function function = { .runtime = PP_RUNTIME_HOTSPOT,
					       .line_format = PP_LINES_IN_FRAMES };

	/* A class and its pool point at each other, as garbage does not. */
	if (!klass || (avma | body | pool | klass) % sizeof(uint64_t) != 0 ||
	    pp_hotspot_word(reading, newest_pool + layout->pool.holder) != klass)
		return false;
	function.texts[PP_TEXT_NAME] = constant_at(reading, pool, name);
	/* Compiled code tells its file only with its lines, and has to be of the same function. */
	if (flags & HAS_LINE_TABLE)
		function.texts[PP_TEXT_FILE] =
			constant_at(reading, pool, source_file_index(reading, pool, klass));
	function.texts[PP_TEXT_MODULE] =
		text_of(reading, pp_hotspot_word(reading, klass + layout->klass.name));
	struct pp_java_method method = { .avma = avma,
					 .bytecode = { body + layout->const_method.size, size },
					 .has_lines = flags & HAS_LINE_TABLE };

	if (function.texts[PP_TEXT_NAME].length == 0 ||
	    function.texts[PP_TEXT_MODULE].length == 0 ||
	    !find_function(reading, &function, &method.id))
		return false;
	*method_ret = method;
	return true;
}

/* Bytes from 192 up are followed by more. From JDK 20 on each is raised by one, to avoid 0. */
uint32_t pp_java_take_number(const struct pp_hotspot_reading *reading, uint64_t *avma)
{
	enum { FIRST_HIGH = 192, MAX_BYTES = 5 };
	uint32_t sum = 0, byte = FIRST_HIGH, excluded = reading->jvm->jdk >= 20;

	for (unsigned i = 0; i < MAX_BYTES && byte >= FIRST_HIGH; i++) {
		byte = pp_hotspot_number(reading, (*avma)++, 1);
		sum += (byte - excluded) << 6 * i;
	}
	return sum;
}

/* The sign is in the lowest bit. */
static uint32_t take_signed(const struct pp_hotspot_reading *reading, uint64_t *avma)
{
	uint32_t number = pp_java_take_number(reading, avma);

	return number >> 1 ^ -(number & 1);
}

/*
 * An entry has the steps in bytecode and in lines, in five and three bits of a byte, or else as two
 * numbers after a byte of 0xff. A byte of 0 ends the table, which is in no order.
 */
static uint32_t line_at(const struct pp_hotspot_reading *reading, uint64_t table, uint32_t index)
{
	uint32_t start = 0, line = 0, best_start = 0, best_line = PP_POSITION_UNKNOWN;

	for (unsigned i = 0; i < MAX_LINE_ENTRIES; i++) {
		uint8_t byte = pp_hotspot_number(reading, table++, 1);

		if (byte == 0)
			break;
		start += byte == 0xff ? take_signed(reading, &table) : byte >> 3u;
		line += byte == 0xff ? take_signed(reading, &table) : byte & 7u;
		if (start == index)
			return line;
		if (start < index && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return best_line;
}

uint64_t pp_java_method_frame(const struct pp_hotspot_reading *reading,
			      struct pp_java_method *method, uint64_t bcp)
{
	uint64_t index = bcp - method->bytecode.avma, line = PP_POSITION_UNKNOWN;

	if (method->id == 0)
		return pp_annotation_make(PP_ANNOTATION_UNREAD, PP_RUNTIME_HOTSPOT);
	if (method->latest_frame && method->latest_bcp == bcp)
		return method->latest_frame;
	if (method->has_lines && index < method->bytecode.size)
		line = line_at(reading, method->bytecode.avma + method->bytecode.size, index);
	method->latest_bcp = bcp;
	method->latest_frame = pp_interpreted_frame(method->id, line);
	return method->latest_frame;
}
