#include "interpreters/ruby/objects.h"

#include <sys/types.h>

enum { T_CLASS = 2, T_MODULE = 3, T_STRING = 5, T_ARRAY = 7, T_IMEMO = 0x1a, T_MOVED = 0x1e };
enum { T_MASK = 0x1f, MOVED_DESTINATION = 16 };
enum { STRING_NOEMBED = 1 << 13, ARRAY_EMBED = 1 << 13 };
enum { OBJECT_LEN = 16, STRING_PTR = 24, ARRAY_PTR = 32 };

static const struct pp_extent no_text;

static uint64_t word_at(const struct pp_ruby_heap *heap, uint64_t avma)
{
	return pp_word_at(heap->memory, avma);
}

/* 0 for a value that is no pointer, such as an integer or nil. */
static uint64_t flags_of(const struct pp_ruby_heap *heap, uint64_t value)
{
	return value % sizeof(value) == 0 && value >= PP_LEAST_PAGE_BYTES ? word_at(heap, value)
									  : 0;
}

uint64_t pp_rb_value_at(const struct pp_ruby_heap *heap, uint64_t avma)
{
	uint64_t value = word_at(heap, avma);

	return (flags_of(heap, value) & T_MASK) == T_MOVED
		       ? word_at(heap, value + MOVED_DESTINATION)
		       : value;
}

bool pp_rb_is_imemo(const struct pp_ruby_heap *heap, uint64_t value, enum pp_rb_imemo kind)
{
	uint64_t flags = flags_of(heap, value);

	return (flags & T_MASK) == T_IMEMO && (flags >> 12 & 0xf) == kind;
}

struct pp_extent pp_rb_string(const struct pp_ruby_heap *heap, uint64_t value)
{
	uint64_t flags = flags_of(heap, value);

	if ((flags & T_MASK) != T_STRING)
		return no_text;
	if (flags & STRING_NOEMBED)
		return (struct pp_extent){ word_at(heap, value + STRING_PTR),
					   word_at(heap, value + OBJECT_LEN) };
	/* In 3.1 the length of an embedded text is among the flags. */
	if (heap->ruby->layout.version == 31)
		return (struct pp_extent){ value + OBJECT_LEN, flags >> 14 & 0x1f };
	return (struct pp_extent){ value + STRING_PTR, word_at(heap, value + OBJECT_LEN) };
}

uint64_t pp_rb_element(const struct pp_ruby_heap *heap, uint64_t array, uint64_t index)
{
	uint64_t flags = flags_of(heap, array), first = array + OBJECT_LEN;
	uint64_t length = flags >> 15 & (heap->ruby->layout.version == 31 ? 3 : 0x7f);

	if ((flags & T_MASK) != T_ARRAY)
		return 0;
	if (!(flags & ARRAY_EMBED)) {
		length = word_at(heap, array + OBJECT_LEN);
		first = word_at(heap, array + ARRAY_PTR);
	}
	return index < length ? pp_rb_value_at(heap, first + index * sizeof(uint64_t)) : 0;
}

/* `ids` is an array of arrays, each with a string and a symbol for 512 serial numbers. */
static struct pp_extent name_in(const struct pp_ruby_heap *heap, uint64_t ids, uint64_t id)
{
	enum { PART_IDS = 512, OPERATORS = 256, SCOPE_BITS = 4 };
	uint64_t serial = id < OPERATORS ? id : id >> SCOPE_BITS;
	uint64_t part = pp_rb_element(heap, ids, serial / PART_IDS);

	return pp_rb_string(heap, pp_rb_element(heap, part, serial % PART_IDS * 2));
}

static bool is_text(const struct pp_ruby_heap *heap, struct pp_extent found, const char *text)
{
	return found.avma && pp_memory_has_text(heap->memory, found.avma, text);
}

/* The table is known by its contents: the id of an operator of one character is that character. */
static uint64_t find_ids(const struct pp_ruby_heap *heap)
{
	enum { MAX_SEARCHES = 4 };
	struct pp_ruby *ruby = heap->ruby;

	if (ruby->ids_avma || ruby->searches_for_ids >= MAX_SEARCHES)
		return ruby->ids_avma;
	for (uint64_t avma = ruby->data.avma + ruby->data.size; avma > ruby->data.avma;) {
		avma -= sizeof(uint64_t);
		uint64_t ids = word_at(heap, avma);

		if (is_text(heap, name_in(heap, ids, '+'), "+") &&
		    is_text(heap, name_in(heap, ids, '%'), "%"))
			return ruby->ids_avma = avma;
	}
	ruby->searches_for_ids++;
	return 0;
}

struct pp_extent pp_rb_id_name(const struct pp_ruby_heap *heap, uint64_t id)
{
	return name_in(heap, pp_rb_value_at(heap, find_ids(heap)), id);
}

/* A hidden instance variable: its name, and where its id is kept once that has been seen. */
struct ruby_variable {
	const char *name;
	uint64_t *id;
};

static bool is_variable(const struct pp_ruby_heap *heap, uint64_t id, struct ruby_variable variable)
{
	if (!*variable.id && is_text(heap, pp_rb_id_name(heap, id), variable.name))
		*variable.id = id;
	return id && id == *variable.id;
}

enum { MAX_VARIABLES = 256 };

/* In 3.1 a class has an st_table of them, whose entries are a hash, a key and a value. */
static uint64_t variable_in_table(const struct pp_ruby_heap *heap, uint64_t class,
				  struct ruby_variable variable)
{
	enum { CLASS_EXT = 24, EXT_IV_TBL = 8, START = 32, BOUND = 40, ENTRIES = 48 };
	enum { ENTRY_KEY = 8, ENTRY_RECORD = 16, ENTRY_SIZE = 24 };
	uint64_t table = word_at(heap, word_at(heap, class + CLASS_EXT) + EXT_IV_TBL);

	if (!table)
		return 0;
	uint64_t start = word_at(heap, table + START), count = word_at(heap, table + BOUND) - start;
	uint64_t entry = word_at(heap, table + ENTRIES) + start * ENTRY_SIZE;

	for (unsigned i = 0; i < count && i < MAX_VARIABLES; i++, entry += ENTRY_SIZE) {
		if (is_variable(heap, word_at(heap, entry + ENTRY_KEY), variable))
			return pp_rb_value_at(heap, entry + ENTRY_RECORD);
	}
	return 0;
}

/* In 3.2 it has an array of them, and a shape. Each shape adds one name to its parent's. */
static uint64_t variable_in_shape(const struct pp_ruby_heap *heap, uint64_t class,
				  struct ruby_variable variable)
{
	enum { VM_SHAPE_LIST = 296 + 2 * sizeof(pthread_mutex_t), CLASS_IV_PTR = 32 };
	enum { EDGE_NAME = 8, NEXT_IV_INDEX = 16, TYPE_AND_PARENT = 24, SHAPE_SIZE = 32 };
	uint64_t shapes = word_at(heap, word_at(heap, heap->ruby->vm_avma) + VM_SHAPE_LIST);
	uint32_t number = word_at(heap, class) >> 32;

	for (unsigned i = 0; number != UINT32_MAX && i < MAX_VARIABLES; i++) {
		uint64_t shape = shapes + (uint64_t)number * SHAPE_SIZE;
		uint32_t count = word_at(heap, shape + NEXT_IV_INDEX);

		if (count == 0)
			break;
		if (is_variable(heap, word_at(heap, shape + EDGE_NAME), variable))
			return pp_rb_value_at(heap, word_at(heap, class + CLASS_IV_PTR) +
							    (count - 1) * sizeof(uint64_t));
		number = word_at(heap, shape + TYPE_AND_PARENT) >> 32;
	}
	return 0;
}

static uint64_t class_field(const struct pp_ruby_heap *heap, uint64_t class, unsigned offset,
			    struct ruby_variable variable)
{
	uint64_t type = flags_of(heap, class) & T_MASK;

	if (type != T_CLASS && type != T_MODULE)
		return 0;
	if (offset)
		return pp_rb_value_at(heap, class + offset);
	return heap->ruby->layout.version == 31 ? variable_in_table(heap, class, variable)
						: variable_in_shape(heap, class, variable);
}

struct pp_extent pp_rb_class_name(const struct pp_ruby_heap *heap, uint64_t class,
				  bool *is_singleton_ret)
{
	struct pp_ruby *ruby = heap->ruby;
	uint64_t flags = flags_of(heap, class);

	*is_singleton_ret = (flags & T_MASK) == T_CLASS && (flags & ruby->layout.singleton_flag);
	if (*is_singleton_ret)
		class = class_field(heap, class, ruby->layout.attached_object,
				    (struct ruby_variable){ "__attached__", &ruby->attached_id });
	struct pp_extent name = pp_rb_string(
		heap, class_field(heap, class, ruby->layout.classpath,
				  (struct ruby_variable){ "__classpath__", &ruby->classpath_id }));
	char first = '#';

	/* The name of an anonymous one, "#<Class:0x...>", differs from run to run. */
	if (name.avma)
		pp_memory_copy(heap->memory, name.avma, &first, sizeof(first));
	return first == '#' ? no_text : name;
}
