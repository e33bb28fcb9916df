#include "interpreters/ruby/iseq.h"

#include "interpreters/base/description.h"

enum { ISEQ_BODY = 16, BODY_ENCODED = 8 };
enum { BODY_PATH = 64, BODY_BASE_LABEL = 72, BODY_LABEL = 80, BODY_FIRST_LINENO = 88 };
enum { INFO_ENTRIES = 0, INFO_SIZE = 16, INFO_INDEX = 24, INFO_ENTRY_SIZE = 12 };
enum { METHOD_DEF = 16, METHOD_OWNER = 32, DEF_FUNC = 8, DEF_ORIGINAL_ID = 32 };
enum { METHOD_TYPE_ISEQ, METHOD_TYPE_CFUNC, METHOD_TYPE_MASK = 0xf };

static uint64_t word_at(const struct pp_ruby_heap *heap, uint64_t avma)
{
	return pp_word_at(heap->memory, avma);
}

uint64_t pp_rb_iseq_body(const struct pp_ruby_heap *heap, uint64_t iseq)
{
	return pp_rb_is_imemo(heap, iseq, PP_IMEMO_ISEQ) ? word_at(heap, iseq + ISEQ_BODY) : 0;
}

uint64_t pp_rb_first_instruction(const struct pp_ruby_heap *heap, uint64_t body)
{
	return word_at(heap, word_at(heap, body + BODY_ENCODED));
}

/* The compiler's own would be a call into libgcc. */
static unsigned count_bits(uint64_t bits)
{
	unsigned count = 0;

	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

/*
 * How many entries of the table of lines begin at `position` or before. The index has that number
 * for the first 54 positions, in 7 bits each. Then come blocks of 512 positions, each with the
 * number at its start, the increase at every 64th position in 9 bits, and a bit for each position.
 */
static uint64_t rank_of(const struct pp_ruby_heap *heap, uint64_t index, uint64_t position)
{
	enum { DIRECT = 54, PER_WORD = 9, BLOCK = 512, BLOCK_SIZE = 80, STEPS = 8, BITS = 16 };
	const size_t word = sizeof(uint64_t);

	if (position < DIRECT)
		return word_at(heap, index + position / PER_WORD * word) >>
			       position % PER_WORD * 7 &
		       0x7f;
	position -= DIRECT;
	uint64_t block = index + DIRECT / PER_WORD * word + position / BLOCK * BLOCK_SIZE;
	uint64_t part = position % BLOCK / 64;

	return (uint32_t)word_at(heap, block) +
	       (part ? word_at(heap, block + STEPS) >> (part - 1) * 9 & 0x1ff : 0) +
	       count_bits(word_at(heap, block + BITS + part * word) << (63 - position % 64));
}

uint32_t pp_rb_line(const struct pp_ruby_heap *heap, uint64_t body, uint64_t pc)
{
	uint64_t info = body + heap->ruby->layout.insns_info;
	uint64_t position = (pc - word_at(heap, body + BODY_ENCODED)) / sizeof(uint64_t);
	uint32_t count = word_at(heap, info + INFO_SIZE), size = word_at(heap, body) >> 32;
	int32_t line = 0;

	if (position > size)
		return PP_POSITION_UNKNOWN;
	uint64_t rank = count > 1 ? rank_of(heap, word_at(heap, info + INFO_INDEX),
					    position - (position > 0))
				  : 1;

	if (rank - 1 < count)
		pp_memory_copy(heap->memory,
			       word_at(heap, info + INFO_ENTRIES) + (rank - 1) * INFO_ENTRY_SIZE,
			       &line, sizeof(line));
	return line > 0 ? line : PP_POSITION_UNKNOWN;
}

/* The definition of a method entry of this type, or 0. */
static uint64_t definition_of(const struct pp_ruby_heap *heap, uint64_t method, unsigned type)
{
	uint64_t definition = method ? word_at(heap, method + METHOD_DEF) : 0;

	return definition && (word_at(heap, definition) & METHOD_TYPE_MASK) == type ? definition
										    : 0;
}

uint64_t pp_rb_c_function(const struct pp_ruby_heap *heap, uint64_t method)
{
	uint64_t definition = definition_of(heap, method, METHOD_TYPE_CFUNC);

	return definition ? word_at(heap, definition + DEF_FUNC) : 0;
}

static void describe_owner(const struct pp_ruby_heap *heap, uint64_t method,
			   struct pp_description *description)
{
	bool is_singleton;
	struct pp_extent name =
		pp_rb_class_name(heap, pp_rb_value_at(heap, method + METHOD_OWNER), &is_singleton);

	if (!name.avma)
		return;
	pp_describe_text(description, name);
	pp_describe_literal(description, is_singleton ? "." : "#");
}

/* A label such as "block in weigh" ends with its base label, before which the owner goes. */
static uint32_t describe_iseq(const struct pp_ruby_heap *heap, uint64_t body, uint64_t method,
			      struct pp_description *description)
{
	struct pp_extent label = pp_rb_string(heap, pp_rb_value_at(heap, body + BODY_LABEL));
	struct pp_extent base = pp_rb_string(heap, pp_rb_value_at(heap, body + BODY_BASE_LABEL));
	uint64_t path = pp_rb_value_at(heap, body + BODY_PATH);
	uint32_t first_line = word_at(heap, body + BODY_FIRST_LINENO);

	if (definition_of(heap, method, METHOD_TYPE_ISEQ) && base.avma && base.size <= label.size) {
		pp_describe_text(description,
				 (struct pp_extent){ label.avma, label.size - base.size });
		describe_owner(heap, method, description);
		label = base;
	}
	pp_describe_text(description, label);
	pp_describe_file(description);
	/* It is a string, or an array of the path as it was given and the real one, or nil. */
	struct pp_extent file = pp_rb_string(heap, pp_rb_element(heap, path, 1) ?: path);

	pp_describe_text(description,
			 file.avma ? file : pp_rb_string(heap, pp_rb_element(heap, path, 0)));
	/* In 3.1 it is a Fixnum. */
	return heap->ruby->layout.version == 31 ? first_line >> 1 : first_line;
}

uint32_t pp_rb_function_id(const struct pp_ruby_heap *heap, uint64_t body, uint64_t method)
{
	struct pp_description description;
	uint32_t first_line = 0;

	pp_describe_name(&description, heap->memory);
	if (body) {
		first_line = describe_iseq(heap, body, method, &description);
	} else {
		uint64_t id = word_at(heap, word_at(heap, method + METHOD_DEF) + DEF_ORIGINAL_ID);

		describe_owner(heap, method, &description);
		pp_describe_text(&description, pp_rb_id_name(heap, id));
	}
	return pp_description_id(&description, heap->functions, PP_RUNTIME_RUBY, first_line);
}
