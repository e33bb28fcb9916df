/*
 * The table has a header; the functions' names; the files' names; runs of values by address, such
 * as lines; an index of the functions by address; and a record for each. In the oldest format all
 * offsets count from the header, and in the others from the start of the part that they lead into.
 */
#include "format/go/pclntab.h"

enum { WORD = 8 };

/*
 * Words of `moduledata`. It starts with slices, each a pointer, a length and an equal capacity:
 * from Go 1.16 on, six of them after a pointer to the header; before that three, the first of which
 * starts at the header.
 */
enum {
	OLD_FIRST_LENGTH = 1,
	OLD_INDEX_LENGTH = 4,
	FIRST_LENGTH = 2,
	INDEX_LENGTH = 17,
	TEXT_START = 22,
	MODULE_WORDS,
};

enum { FLAG_WRITES_SP = 2 };

/* No compiler writes longer texts. It bounds the time for one with no end. */
enum { MAX_TEXT_BYTES = 1 << 20 };

static struct pp_cursor at_offset(const struct pp_go_table *table, uint64_t offset)
{
	struct pp_cursor in = pp_cursor_over(table->bytes.data, table->bytes.size);

	pp_cursor_take(&in, offset);
	return in;
}

static uint64_t pointer_at(const struct pp_go_table *table, uint64_t svma)
{
	uint64_t pointer = pp_go_image_pointer(&table->image, svma);

	return pointer ? pointer - table->pointer_bias : 0;
}

uint64_t pp_go_module_pointer(const struct pp_go_table *table, unsigned word)
{
	return pointer_at(table, table->module_svma + word * WORD);
}

static uint64_t word_of(const uint8_t *words, unsigned index)
{
	uint64_t word;

	__builtin_memcpy(&word, words + index * WORD, WORD);
	return word;
}

static bool has_slices(const uint8_t *words, unsigned first_length, unsigned count)
{
	for (unsigned i = first_length; i < first_length + 3 * count; i += 3) {
		if (word_of(words, i) != word_of(words, i + 1) || word_of(words, i) == 0 ||
		    word_of(words, i) > UINT32_MAX)
			return false;
	}
	return true;
}

static bool read_format(struct pp_cursor *header, enum pp_go_format *format_ret)
{
	static const uint32_t magics[] = { [PP_GO_1_2] = 0xfffffffb,
					   [PP_GO_1_16] = 0xfffffffa,
					   [PP_GO_1_18] = 0xfffffff0,
					   [PP_GO_1_20] = 0xfffffff1 };
	uint32_t magic = pp_cursor_u32(header);

	for (unsigned i = 0; i < sizeof(magics) / sizeof(*magics); i++) {
		*format_ret = i;
		if (magic == magics[i])
			return pp_cursor_u16(header) == 0;
	}
	return false;
}

static bool read_header(struct pp_go_table *table, const uint8_t *module)
{
	table->svma = pp_go_module_pointer(table, 0);

	struct pp_cursor in = pp_go_image_at(&table->image, table->svma);

	table->bytes = (struct pp_bytes){ in.at, in.left };
	if (!read_format(&in, &table->format))
		return false;
	table->quantum = pp_cursor_u8(&in);

	bool is_old = table->format == PP_GO_1_2;
	uint8_t pointer_size = pp_cursor_u8(&in);
	uint64_t count = pp_cursor_u64(&in);

	/* The index has one more row, for the end of the last function. */
	if (pointer_size != WORD || table->quantum == 0 || count == 0 || count >= UINT32_MAX ||
	    count + 1 != word_of(module, is_old ? OLD_INDEX_LENGTH : INDEX_LENGTH))
		return false;
	table->function_count = (uint32_t)count;
	if (is_old) {
		table->index_offset = 2 * WORD;
		in = at_offset(table, table->index_offset + (2 * count + 1) * WORD);
		table->units_offset = pp_cursor_u32(&in);
		return !in.failed;
	}
	/* The count of files, and a place for the start of the code, which Go 1.26 leaves empty. */
	pp_cursor_take(&in, table->format == PP_GO_1_16 ? WORD : 2 * WORD);
	table->names_offset = pp_cursor_u64(&in);
	table->units_offset = pp_cursor_u64(&in);
	table->files_offset = pp_cursor_u64(&in);
	table->values_offset = pp_cursor_u64(&in);
	table->index_offset = table->functions_offset = pp_cursor_u64(&in);
	table->text_svma = pp_go_module_pointer(table, TEXT_START);
	return !in.failed && table->text_svma != 0;
}

bool pp_go_table_open(const struct pp_go_image *image, uint64_t module_svma,
		      struct pp_go_table *table_ret)
{
	struct pp_cursor module = pp_go_image_at(image, module_svma);

	if (module.left < MODULE_WORDS * WORD)
		return false;
	/* A loaded image may be the process's own memory, or else its file, mapped once more. */
	*table_ret = (struct pp_go_table){ .image = *image,
					   .module_svma = module_svma,
					   .pointer_bias = image->bias };
	if (read_header(table_ret, module.at))
		return true;
	*table_ret = (struct pp_go_table){ .image = *image, .module_svma = module_svma };
	return image->bias != 0 && read_header(table_ret, module.at);
}

uint64_t pp_go_module_search(const struct pp_go_image *image, struct pp_go_range range)
{
	struct pp_cursor data = pp_go_image_at(image, range.svma);
	uint64_t size = range.size < data.left ? range.size : data.left;
	struct pp_go_table table;

	for (uint64_t offset = -range.svma % WORD; offset + MODULE_WORDS * WORD <= size;
	     offset += WORD) {
		const uint8_t *words = data.at + offset;

		if ((has_slices(words, FIRST_LENGTH, 6) ||
		     has_slices(words, OLD_FIRST_LENGTH, 3)) &&
		    pp_go_table_open(image, range.svma + offset, &table))
			return range.svma + offset;
	}
	return 0;
}

/* A row of the index has two fields: where a function starts, and where its record is. */
static unsigned field_size(const struct pp_go_table *table)
{
	return table->format >= PP_GO_1_18 ? 4 : WORD;
}

static uint64_t row_offset(const struct pp_go_table *table, uint32_t number)
{
	return table->index_offset + (uint64_t)number * 2 * field_size(table);
}

static uint64_t start_of(const struct pp_go_table *table, uint32_t number)
{
	if (table->format < PP_GO_1_18)
		return pointer_at(table, table->svma + row_offset(table, number));
	struct pp_cursor row = at_offset(table, row_offset(table, number));

	return table->text_svma + pp_cursor_u32(&row);
}

static struct pp_bytes text_at(const struct pp_go_table *table, uint64_t offset)
{
	struct pp_cursor in = at_offset(table, offset);

	in.left = in.left < MAX_TEXT_BYTES ? in.left : MAX_TEXT_BYTES;
	return pp_cursor_string(&in);
}

struct pp_bytes pp_go_name(const struct pp_go_table *table, uint32_t offset)
{
	struct pp_cursor before = at_offset(table, table->names_offset + offset - 1);

	/* In the oldest format, names lie among other things. */
	if (table->format != PP_GO_1_2 && offset > 0 && pp_cursor_u8(&before) != 0)
		return (struct pp_bytes){ 0 };
	return text_at(table, table->names_offset + offset);
}

bool pp_go_function_get(const struct pp_go_table *table, uint32_t number,
			struct pp_go_function *function_ret)
{
	if (number >= table->function_count)
		return false;
	unsigned size = field_size(table);
	struct pp_cursor row = at_offset(table, row_offset(table, number) + size);
	struct pp_cursor in =
		at_offset(table, table->functions_offset + pp_cursor_uint(&row, size));
	struct pp_go_function function = { .start_svma = start_of(table, number),
					   .end_svma = start_of(table, number + 1) };

	pp_cursor_take(&in, size); /* the start, once more */
	function.name = pp_go_name(table, pp_cursor_u32(&in));
	pp_cursor_take(&in, 8); /* the size of the arguments, and where deferred calls are made */
	function.sp_values = pp_cursor_u32(&in);
	function.file_values = pp_cursor_u32(&in);
	function.line_values = pp_cursor_u32(&in);
	function.pcdata_count = pp_cursor_u32(&in);
	if (table->format >= PP_GO_1_16)
		function.unit = pp_cursor_u32(&in);
	if (table->format >= PP_GO_1_20)
		pp_cursor_u32(&in); /* its first line */
	pp_cursor_u8(&in);	    /* its id, whose meanings change with each release */
	function.flags = pp_cursor_u8(&in);
	pp_cursor_u8(&in);
	function.funcdata_count = pp_cursor_u8(&in);
	function.pcdata_offset = table->bytes.size - in.left;
	*function_ret = function;
	return !row.failed && !in.failed && function.name.size > 0 &&
	       function.start_svma < function.end_svma;
}

bool pp_go_function_at(const struct pp_go_table *table, uint64_t svma,
		       struct pp_go_function *function_ret)
{
	uint32_t low = 0, high = table->function_count;

	if (svma < start_of(table, low) || svma >= start_of(table, high))
		return false;
	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= svma)
			low = middle;
		else
			high = middle;
	}
	return pp_go_function_get(table, low, function_ret);
}

bool pp_go_function_named(const struct pp_go_table *table, const char *name, uint32_t *next,
			  struct pp_go_function *function_ret)
{
	while (*next < table->function_count && row_offset(table, *next) < table->bytes.size) {
		if (pp_go_function_get(table, (*next)++, function_ret) &&
		    pp_go_function_is(function_ret, name))
			return true;
	}
	return false;
}

/*
 * A run of values is pairs of LEB128 numbers: a zigzagged change of the value, which starts at -1,
 * and for how many quanta of code it then holds. A change of 0 ends it, except as the first.
 */
static bool value_at(const struct pp_go_table *table, const struct pp_go_function *function,
		     uint32_t values, uint64_t svma, struct pp_go_value *value_ret)
{
	struct pp_cursor in = at_offset(table, table->values_offset + values);
	uint64_t end_svma = function->start_svma;
	uint32_t value = UINT32_MAX;

	for (bool is_first = true; values != 0 && svma >= end_svma; is_first = false) {
		uint32_t change = (uint32_t)pp_cursor_uleb(&in);

		if (change == 0 && !is_first)
			break;
		value += -(change & 1) ^ change >> 1;
		end_svma += (uint64_t)(uint32_t)pp_cursor_uleb(&in) * table->quantum;
		if (svma < end_svma) {
			*value_ret = (struct pp_go_value){ (int32_t)value, end_svma };
			return true;
		}
	}
	return false;
}

/* -1 if there is none. */
static int32_t number_at(const struct pp_go_table *table, const struct pp_go_function *function,
			 uint32_t values, uint64_t svma)
{
	struct pp_go_value found;

	return value_at(table, function, values, svma, &found) ? found.value : -1;
}

bool pp_go_sp_offset(const struct pp_go_table *table, const struct pp_go_function *function,
		     uint64_t svma, struct pp_go_value *offset_ret)
{
	return value_at(table, function, function->sp_values, svma, offset_ret);
}

struct pp_bytes pp_go_file(const struct pp_go_table *table, const struct pp_go_function *function,
			   uint64_t svma)
{
	int32_t number = number_at(table, function, function->file_values, svma);
	struct pp_cursor row = at_offset(
		table, table->units_offset + 4 * ((uint64_t)function->unit + (uint32_t)number));
	uint32_t offset = pp_cursor_u32(&row);

	if (number < 0 || row.failed || offset == UINT32_MAX)
		return (struct pp_bytes){ 0 };
	return text_at(table, table->files_offset + offset);
}

uint32_t pp_go_line(const struct pp_go_table *table, const struct pp_go_function *function,
		    uint64_t svma)
{
	int32_t line = number_at(table, function, function->line_values, svma);

	return line > 0 ? (uint32_t)line : 0;
}

bool pp_go_may_write_sp(const struct pp_go_table *table, const struct pp_go_function *function)
{
	if (table->format >= PP_GO_1_18)
		return function->flags & FLAG_WRITES_SP;
	/* Older tables may lack the flag. Only assembly can need it. */
	struct pp_bytes file = pp_go_file(table, function, function->start_svma);

	return file.size > 2 &&
	       __builtin_strcmp((const char *)file.data + file.size - 2, ".s") == 0;
}

int32_t pp_go_pcdata(const struct pp_go_table *table, const struct pp_go_function *function,
		     unsigned number, uint64_t svma)
{
	struct pp_cursor in = at_offset(table, function->pcdata_offset + 4 * number);

	return number < function->pcdata_count
		       ? number_at(table, function, pp_cursor_u32(&in), svma)
		       : -1;
}

uint64_t pp_go_funcdata(const struct pp_go_table *table, const struct pp_go_function *function,
			unsigned number, uint64_t base_svma)
{
	uint64_t offset = function->pcdata_offset + 4 * (uint64_t)function->pcdata_count;

	if (number >= function->funcdata_count)
		return 0;
	if (table->format < PP_GO_1_18)
		return pointer_at(table,
				  (table->svma + offset + WORD - 1) / WORD * WORD + number * WORD);
	struct pp_cursor in = at_offset(table, offset + 4 * number);
	uint32_t distance = pp_cursor_u32(&in);

	return in.failed || distance == UINT32_MAX ? 0 : base_svma + distance;
}
