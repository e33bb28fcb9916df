#include "interpreters/cpython/code.h"

/* Before 3.11. */
enum { TP_DICT = 264, TP_MRO = 344, WRAPPED_CALLABLE = 16, CELL_CONTENTS = 16, MAX_BASES = 32 };

static uint64_t frame_word(const struct pp_cpython_reading *reading, uint64_t frame,
			   unsigned offset)
{
	return pp_word_at(reading->memory, frame + offset);
}

static bool is_code(const struct pp_cpython_reading *reading, uint64_t code)
{
	uint64_t type = pp_py_field(reading, code, PP_OB_TYPE);

	/* By name, since a program that embeds CPython may have its own copy of PyCode_Type. */
	if (type && type != reading->python->code_type_avma && pp_py_is_a(reading, code, "code"))
		reading->python->code_type_avma = type;
	return type && type == reading->python->code_type_avma;
}

/* The first entry of a module's dict is its __name__. Returns that str, or 0. */
static uint64_t module_name(const struct pp_cpython_reading *reading, uint64_t frame)
{
	struct pp_py_entries entries = pp_py_dict_entries(
		reading, frame_word(reading, frame, reading->layout->frame.globals));

	if (entries.count == 0 ||
	    !pp_py_str_is(reading, pp_word_at(reading->memory, entries.first_avma), "__name__"))
		return 0;
	uint64_t name = pp_word_at(reading->memory, entries.first_avma + sizeof(uint64_t));

	return pp_py_is_a(reading, name, "str") ? name : 0;
}

/* The function with this code among a class's own attributes, or 0. */
static uint64_t find_method(const struct pp_cpython_reading *reading, uint64_t class, uint64_t code)
{
	struct pp_py_entries entries =
		pp_py_dict_entries(reading, pp_py_field(reading, class, TP_DICT));
	uint64_t name = pp_py_field(reading, code, reading->layout->code.name);

	for (uint64_t i = 0; i < entries.count; i++) {
		uint64_t entry_avma = entries.first_avma + i * entries.size;

		/* Both are interned. */
		if (pp_word_at(reading->memory, entry_avma) != name)
			continue;
		uint64_t value = pp_word_at(reading->memory, entry_avma + sizeof(uint64_t));

		if (pp_py_is_a(reading, value, "classmethod") ||
		    pp_py_is_a(reading, value, "property"))
			value = pp_py_field(reading, value, WRAPPED_CALLABLE);
		if (pp_py_is_a(reading, value, "function") &&
		    pp_py_field(reading, value, reading->layout->function.code) == code)
			return value;
	}
	return 0;
}

static uint64_t find_inherited_method(const struct pp_cpython_reading *reading, uint64_t class,
				      uint64_t code)
{
	uint64_t bases = pp_py_field(reading, class, TP_MRO), method = 0;
	uint64_t count =
		pp_py_is_a(reading, bases, "tuple") ? pp_py_field(reading, bases, PP_OB_SIZE) : 0;

	for (unsigned i = 0; i < count && i < MAX_BASES && !method; i++)
		method = find_method(reading,
				     pp_py_field(reading, bases, PP_OB_ITEM + i * sizeof(uint64_t)),
				     code);
	return method;
}

/* The first argument. If an inner function uses it, it has moved to a cell, after the locals. */
static uint64_t first_argument(const struct pp_cpython_reading *reading, uint64_t frame,
			       uint64_t code)
{
	enum { CO_NLOCALS = 28, CO_CELL2ARG = 96, MAX_CELLS = 16 };
	uint64_t locals = frame + reading->layout->frame.localsplus;
	uint64_t argument = pp_word_at(reading->memory, locals);
	uint64_t cell_arguments = pp_py_field(reading, code, CO_CELL2ARG);
	uint64_t cells =
		locals + (uint32_t)pp_py_field(reading, code, CO_NLOCALS) * sizeof(uint64_t);

	for (uint64_t i = 0; i < MAX_CELLS && !argument && cell_arguments; i++) {
		if (pp_word_at(reading->memory, cell_arguments + i * sizeof(uint64_t)) == 0)
			argument = pp_py_field(
				reading, pp_word_at(reading->memory, cells + i * sizeof(uint64_t)),
				CELL_CONTENTS);
	}
	return argument;
}

/*
 * Before 3.11 only a function has a qualified name, and a frame does not know its function. That of
 * a method is found through `self` or `cls`. Any other code goes by its plain name.
 */
static uint64_t qualified_name(const struct pp_cpython_reading *reading, uint64_t frame,
			       uint64_t code)
{
	const struct pp_cpython_layout *layout = reading->layout;
	uint64_t method = 0;

	if (layout->code.qualname)
		return pp_py_field(reading, code, layout->code.qualname);
	if ((uint32_t)pp_py_field(reading, code, layout->code.argcount) > 0) {
		uint64_t self = first_argument(reading, frame, code);

		method =
			find_inherited_method(reading, pp_py_field(reading, self, PP_OB_TYPE), code)
				?: find_inherited_method(reading, self, code);
	}
	return method ? pp_py_field(reading, method, layout->function.qualname)
		      : pp_py_field(reading, code, layout->code.name);
}

static bool hash_str(const struct pp_cpython_reading *reading, uint64_t str, uint64_t *hash)
{
	struct pp_target_text text;

	return pp_py_str(reading, str, &text) && pp_target_text_hash(reading->memory, text, hash);
}

/*
 * A new code object often comes to the address of one that was freed, and so do its name and its
 * file. From 3.12 on a serial number tells them apart; before, the texts themselves have to.
 */
static bool make_key(const struct pp_cpython_reading *reading, uint64_t code, uint64_t *key_ret)
{
	const struct pp_cpython_layout *layout = reading->layout;
	uint64_t name = pp_py_field(reading, code, layout->code.qualname ?: layout->code.name);
	uint64_t file = pp_py_field(reading, code, layout->code.filename);
	uint32_t line = pp_py_field(reading, code, layout->code.firstlineno);
	uint32_t serial =
		layout->code.version ? pp_py_field(reading, code, layout->code.version) : 0;
	uint64_t key = pp_hash_pair(code, (uint64_t)serial << 32 | line);

	key = pp_hash_pair(pp_hash_pair(key, name), file);
	key = pp_hash_pair(key, pp_py_field(reading, code, layout->code.linetable));
	*key_ret = pp_hash_pair(key, pp_py_field(reading, code, PP_OB_SIZE));
	return serial != 0 ||
	       (hash_str(reading, name, key_ret) && hash_str(reading, file, key_ret));
}

static __attribute__((noinline)) uint32_t intern(const struct pp_cpython_reading *reading,
						 uint64_t frame, uint64_t code, uint64_t key)
{
	const struct pp_cpython_layout *layout = reading->layout;
	uint64_t lines = pp_py_field(reading, code, layout->code.linetable);
	struct pp_target_function function = {
		.runtime = PP_RUNTIME_CPYTHON,
		.line_format = layout->line_format,
		.first_line = pp_py_field(reading, code, layout->code.firstlineno),
		.texts[PP_TEXT_LINES] = pp_py_bytes(reading, lines),
	};

	if (!pp_py_is_a(reading, lines, "bytes") ||
	    !pp_py_str(reading, qualified_name(reading, frame, code),
		       &function.texts[PP_TEXT_NAME]) ||
	    !pp_py_str(reading, pp_py_field(reading, code, layout->code.filename),
		       &function.texts[PP_TEXT_FILE]))
		return 0;
	pp_py_str(reading, module_name(reading, frame), &function.texts[PP_TEXT_MODULE]);
	return pp_function_intern(reading->functions, reading->memory, &function, key);
}

static uint32_t function_id(const struct pp_cpython_reading *reading, uint64_t frame, uint64_t code)
{
	uint64_t key;

	if (!make_key(reading, code, &key))
		return 0;
	return pp_function_recall(reading->functions, key) ?: intern(reading, frame, code, key);
}

const struct pp_cpython_code *pp_cpython_code_of(struct pp_cpython_reading *reading, uint64_t frame)
{
	uint64_t avma = pp_py_untag(frame_word(reading, frame, reading->layout->frame.code));
	struct pp_cpython_code *code =
		&reading->codes[pp_random_from(avma) % PP_COUNT_OF(reading->codes)];

	if (avma && code->avma == avma)
		return code;
	if (!is_code(reading, avma))
		return NULL;
	code->avma = avma;
	code->units = pp_py_field(reading, avma, PP_OB_SIZE);
	code->id = function_id(reading, frame, avma);
	return code;
}

static uint64_t bytecode_of(const struct pp_cpython_reading *reading, uint64_t frame, uint64_t code)
{
	const struct pp_cpython_layout *layout = reading->layout;
	uint32_t copy =
		layout->frame.tlbc_index ? frame_word(reading, frame, layout->frame.tlbc_index) : 0;

	if (copy == 0)
		return code + layout->header_extra + layout->code.code_adaptive;
	/* co_tlbc lies just before the first copy. It has a count, and then each copy's address. */
	uint64_t copies = pp_py_field(reading, code, layout->code.code_adaptive - sizeof(uint64_t));

	return pp_word_at(reading->memory, copies + (1 + (uint64_t)copy) * sizeof(uint64_t));
}

/* A frame that has yet to begin is one instruction before the first. */
uint64_t pp_cpython_position(const struct pp_cpython_reading *reading, uint64_t frame,
			     const struct pp_cpython_code *code)
{
	const struct pp_cpython_layout *layout = reading->layout;
	uint64_t word = frame_word(reading, frame, layout->frame.position);

	if (!layout->code.code_adaptive) {
		int32_t last = (int32_t)word;

		return last < 0 ? PP_POSITION_NOT_BEGUN : layout->minor < 10 ? last / 2 : last;
	}
	int64_t index = (int64_t)(word - bytecode_of(reading, frame, code->avma)) / 2;

	if (index < -1 || index >= code->units)
		return PP_POSITION_UNKNOWN;
	return index < 0 ? PP_POSITION_NOT_BEGUN : index;
}
