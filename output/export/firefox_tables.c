#include "output/export/firefox_tables.h"

#include "analyze/runtimes/state_rules.h"
#include "format/hash.h"
#include "output/base/string_table.h"

/* Each table is rows of numbers, of which equal ones are one. These are the columns. */
enum { FRAME_FUNCTION, FRAME_CATEGORY, FRAME_LINE, FRAME_ADDRESS, FRAME_DEPTH, FRAME_SYMBOL };
enum { FUNCTION_NAME, FUNCTION_IS_MANAGED, FUNCTION_RESOURCE, FUNCTION_FILE, FUNCTION_LINE };
enum { SYMBOL_LIBRARY, SYMBOL_ADDRESS, SYMBOL_NAME, SYMBOL_SIZE };
enum { RESOURCE_LIBRARY, RESOURCE_NAME };
enum { FRAMES, FUNCTIONS, SYMBOLS, RESOURCES, TABLES, MAX_COLUMNS = 6 };

/* In a cell, -1 is no address or resource, and NO_VALUE is null. */
enum { NO_VALUE = -2 };

struct firefox_row {
	int32_t cells[MAX_COLUMNS];
};

struct firefox_table {
	GPtrArray *rows;
	GHashTable *numbers; /* by row */
};

struct pp_firefox_tables {
	const struct pp_profile *profile;
	bool *collects; /* by function */
	struct pp_stack_mapper *mapper;
	struct pp_stacks stacks; /* a stack's row is one less than its number */
	struct firefox_table table[TABLES];
	GHashTable *described; /* the result of describe_frame, by struct pp_frame */
	struct pp_string_table strings;
};

json_t *pp_firefox_categories(void)
{
	static const char *const categories[][2] = {
		[PP_FIREFOX_OTHER] = { "Other", "grey" },
		[PP_FIREFOX_NATIVE] = { "Native", "yellow" },
		[PP_FIREFOX_JIT] = { "JIT", "green" },
		[PP_FIREFOX_INTERPRETED] = { "Interpreted", "purple" },
		[PP_FIREFOX_GC] = { "GC", "orange" },
		[PP_FIREFOX_KERNEL] = { "Kernel", "brown" },
		[PP_FIREFOX_TRAPPED] = { "Trapped", "red" },
		[PP_FIREFOX_RUNNABLE] = { "Waiting for a CPU", "blue" },
		[PP_FIREFOX_BLOCKED] = { "Waiting", "lightblue" },
	};
	json_t *list = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(categories); i++)
		json_array_append_new(list,
				      json_pack("{ss ss s[s]}", "name", categories[i][0], "color",
						categories[i][1], "subcategories", "Other"));
	return list;
}

/* The first 16 bytes of a build id, read as a GUID with little-endian fields, and an age of 0. */
static char *breakpad_id(const char *build_id)
{
	static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t size = strlen(build_id) / 2;
	GString *id = g_string_new(NULL);

	for (size_t i = 0; size > 0 && i < sizeof(order); i++)
		g_string_append_len(id, order[i] < size ? build_id + 2 * (size_t)order[i] : "00",
				    2);
	return g_string_free(g_string_ascii_up(g_string_append(id, size > 0 ? "0" : "")), false);
}

json_t *pp_firefox_libraries(const struct pp_profile *profile)
{
	json_t *libraries = json_array();

	for (size_t i = 0; i < profile->modules->len; i++) {
		const struct pp_profile_module *module = pp_profile_module(profile, i);
		g_autofree char *id = breakpad_id(module->build_id);

		json_array_append_new(libraries,
				      json_pack("{so so so so ss ss? sn}", "name",
						pp_json_text(module->name), "path",
						pp_json_text(module->path), "debugName",
						pp_json_text(module->name), "debugPath",
						pp_json_text(module->path), "breakpadId", id,
						"codeId", *id ? module->build_id : NULL, "arch"));
	}
	return libraries;
}

static guint hash_row(const void *key)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < MAX_COLUMNS; i++)
		hash = pp_hash_pair(hash, (uint32_t)((const struct firefox_row *)key)->cells[i]);
	return hash >> 32;
}

static gboolean equal_rows(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct firefox_row)) == 0;
}

static int32_t add_row(struct firefox_table *table, struct firefox_row row)
{
	void *number;

	if (!g_hash_table_lookup_extended(table->numbers, &row, NULL, &number)) {
		number = GUINT_TO_POINTER(table->rows->len);
		g_ptr_array_add(table->rows, g_memdup2(&row, sizeof(row)));
		g_hash_table_insert(table->numbers, table->rows->pdata[table->rows->len - 1],
				    number);
	}
	return GPOINTER_TO_INT(number);
}

uint32_t pp_firefox_add_string(struct pp_firefox_tables *tables, const char *text)
{
	return pp_string_table_add(&tables->strings, text);
}

static int32_t line_cell(uint32_t line)
{
	return line > 0 && line <= INT32_MAX ? (int32_t)line : NO_VALUE;
}

static int32_t add_function(struct pp_firefox_tables *tables, const struct pp_function *function)
{
	struct firefox_row row = { {
		[FUNCTION_NAME] = pp_firefox_add_string(tables, function->name),
		[FUNCTION_IS_MANAGED] = function->kind == PP_FUNCTION_JIT,
		[FUNCTION_RESOURCE] = -1,
		[FUNCTION_FILE] = *function->file
					  ? (int32_t)pp_firefox_add_string(tables, function->file)
					  : NO_VALUE,
		[FUNCTION_LINE] = line_cell(function->definition.line),
	} };

	if (function->module != PP_NONE) {
		const char *name = pp_profile_module(tables->profile, function->module)->name;

		row.cells[FUNCTION_RESOURCE] = add_row(
			&tables->table[RESOURCES],
			(struct firefox_row){
				{ [RESOURCE_LIBRARY] = function->module,
				  [RESOURCE_NAME] = pp_firefox_add_string(tables, name) } });
	}
	return add_row(&tables->table[FUNCTIONS], row);
}

/* The viewer counts addresses from the start of their library, in 31 bits. */
static int32_t address_cell(const struct pp_profile_module *module, uint64_t svma)
{
	return module->binary && svma - module->start_svma <= INT32_MAX
		       ? (int32_t)(svma - module->start_svma)
		       : -1;
}

/*
 * The viewer marks a frame as inlined only if it has a symbol, and tells symbols apart by their
 * addresses. JIT code has no address in a library, so the number of its function stands in.
 */
static int32_t add_symbol(struct pp_firefox_tables *tables, const struct pp_frame *frame)
{
	const struct pp_function *function = pp_profile_function(tables->profile, frame->function);
	struct pp_native_code code;

	if (function->module == PP_NONE)
		return NO_VALUE;
	const struct pp_profile_module *module =
		pp_profile_module(tables->profile, function->module);
	struct firefox_row row = { {
		[SYMBOL_LIBRARY] = function->module,
		[SYMBOL_ADDRESS] = module->binary ? address_cell(module, frame->address)
						  : (int32_t)frame->function,
		[SYMBOL_NAME] = pp_firefox_add_string(tables, function->name),
		[SYMBOL_SIZE] = NO_VALUE,
	} };

	if (module->binary && pp_binary_code(module->binary, frame->address, &code) &&
	    code.is_one_function) {
		row.cells[SYMBOL_ADDRESS] = address_cell(module, code.start_svma);
		row.cells[SYMBOL_SIZE] = MIN(code.bytes.size, INT32_MAX);
	}
	return add_row(&tables->table[SYMBOLS], row);
}

static enum pp_firefox_category category_of(const struct pp_firefox_tables *tables,
					    const struct pp_frame *frame)
{
	enum pp_function_kind kind = pp_profile_function(tables->profile, frame->function)->kind;

	if (tables->collects[frame->function])
		return PP_FIREFOX_GC;
	if (kind != PP_FUNCTION_JIT)
		return kind == PP_FUNCTION_NATIVE ? PP_FIREFOX_NATIVE : PP_FIREFOX_OTHER;
	return frame->code && !(frame->code->flags & PP_CODE_IS_BYTECODE) ? PP_FIREFOX_JIT
									  : PP_FIREFOX_INTERPRETED;
}

/* The row of a frame as it is when it is not inlined, and not under a collector's. */
static struct firefox_row describe_frame(struct pp_firefox_tables *tables,
					 const struct pp_frame *frame)
{
	const struct pp_function *function = pp_profile_function(tables->profile, frame->function);

	// A function has one file there, so a line of another would be taken for one of that.
	return (struct firefox_row){ {
		[FRAME_FUNCTION] = add_function(tables, function),
		[FRAME_CATEGORY] = category_of(tables, frame),
		[FRAME_LINE] = frame->file == function->file ? line_cell(frame->line) : NO_VALUE,
		[FRAME_ADDRESS] =
			function->module == PP_NONE
				? -1
				: address_cell(pp_profile_module(tables->profile, function->module),
					       frame->address),
		[FRAME_SYMBOL] = frame->is_inlined ? NO_VALUE : add_symbol(tables, frame),
	} };
}

static const struct firefox_row *leaf_row(const struct pp_firefox_tables *tables, uint32_t stack)
{
	return tables->table[FRAMES].rows->pdata[pp_stacks_frame(&tables->stacks, stack)];
}

static uint32_t push_frame(uint32_t parent, uint32_t index, void *context)
{
	struct pp_firefox_tables *tables = context;
	const struct pp_frame *frame = pp_profile_frame(tables->profile, index);
	struct firefox_row *known = g_hash_table_lookup(tables->described, frame);

	if (!known) {
		struct firefox_row described = describe_frame(tables, frame);

		known = g_memdup2(&described, sizeof(described));
		g_hash_table_insert(tables->described, (void *)frame, known);
	}
	struct firefox_row row = *known;
	const int32_t *caller = parent == PP_EMPTY_STACK ? NULL : leaf_row(tables, parent)->cells;

	if (caller && caller[FRAME_CATEGORY] == PP_FIREFOX_GC &&
	    row.cells[FRAME_CATEGORY] == PP_FIREFOX_NATIVE)
		row.cells[FRAME_CATEGORY] = PP_FIREFOX_GC;
	if (caller && frame->is_inlined) {
		row.cells[FRAME_DEPTH] = MIN(caller[FRAME_DEPTH] + 1, UINT8_MAX);
		row.cells[FRAME_SYMBOL] = caller[FRAME_SYMBOL];
	}
	return pp_stacks_push(&tables->stacks, parent, add_row(&tables->table[FRAMES], row));
}

uint32_t pp_firefox_add_stack(struct pp_firefox_tables *tables, uint32_t stack,
			      enum pp_firefox_category category)
{
	uint32_t own = pp_stack_mapper_map(tables->mapper, stack);
	struct firefox_row leaf = *leaf_row(tables, own);

	// What the kernel does for a collector is part of the collection.
	if (category == PP_FIREFOX_OTHER ||
	    (leaf.cells[FRAME_CATEGORY] == PP_FIREFOX_GC && category < PP_FIREFOX_RUNNABLE))
		return own - 1;
	leaf.cells[FRAME_CATEGORY] = category;
	return pp_stacks_push(&tables->stacks, pp_stacks_parent(&tables->stacks, own),
			      add_row(&tables->table[FRAMES], leaf)) -
	       1;
}

static void begin_thread(struct pp_firefox_tables *tables)
{
	for (size_t i = 0; i < TABLES; i++)
		tables->table[i] = (struct firefox_table){ g_ptr_array_new_with_free_func(g_free),
							   g_hash_table_new(hash_row, equal_rows) };
	tables->described = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	pp_stacks_init(&tables->stacks);
	pp_string_table_init(&tables->strings);
	pp_stack_mapper_restart(tables->mapper, PP_EMPTY_STACK);
}

static void end_thread(struct pp_firefox_tables *tables)
{
	for (size_t i = 0; i < TABLES; i++) {
		g_hash_table_unref(tables->table[i].numbers);
		g_ptr_array_unref(tables->table[i].rows);
	}
	g_hash_table_unref(tables->described);
	pp_stacks_clear(&tables->stacks);
	pp_string_table_clear(&tables->strings);
}

struct pp_firefox_tables *pp_firefox_tables_create(const struct pp_profile *profile)
{
	struct pp_firefox_tables *tables = g_new0(struct pp_firefox_tables, 1);

	tables->profile = profile;
	tables->mapper = pp_stack_mapper_create(&profile->stacks, push_frame, tables);
	tables->collects = g_new(bool, profile->functions->len);
	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);

		tables->collects[i] =
			function->kind == PP_FUNCTION_NATIVE &&
			pp_patterns_match(pp_collector_functions, function->plain_name);
	}
	begin_thread(tables);
	return tables;
}

void pp_firefox_tables_destroy(struct pp_firefox_tables *tables)
{
	end_thread(tables);
	pp_stack_mapper_destroy(tables->mapper);
	g_free(tables->collects);
	g_free(tables);
}

/* A column has the cells of that number, or else the same text in each row. */
static const struct firefox_column {
	const char *name;
	unsigned cell;
	const char *same;
	bool is_boolean;
} frame_columns[] = {
	{ "func", .cell = FRAME_FUNCTION },	 { "category", .cell = FRAME_CATEGORY },
	{ "line", .cell = FRAME_LINE },		 { "address", .cell = FRAME_ADDRESS },
	{ "inlineDepth", .cell = FRAME_DEPTH },	 { "nativeSymbol", .cell = FRAME_SYMBOL },
	{ "subcategory", .same = "0" },		 { "innerWindowID", .same = "0" },
	{ "column", .same = "null" },		 { 0 },
}, function_columns[] = {
	{ "name", .cell = FUNCTION_NAME },	 { "isJS", FUNCTION_IS_MANAGED, .is_boolean = true },
	{ "resource", .cell = FUNCTION_RESOURCE }, { "fileName", .cell = FUNCTION_FILE },
	{ "lineNumber", .cell = FUNCTION_LINE }, { "columnNumber", .same = "null" },
	{ "relevantForJS", .same = "false" },	 { 0 },
}, symbol_columns[] = {
	{ "libIndex", .cell = SYMBOL_LIBRARY },	 { "address", .cell = SYMBOL_ADDRESS },
	{ "name", .cell = SYMBOL_NAME },	 { "functionSize", .cell = SYMBOL_SIZE },
	{ 0 },
}, resource_columns[] = {
	{ "lib", .cell = RESOURCE_LIBRARY },	 { "name", .cell = RESOURCE_NAME },
	{ "host", .same = "null" },		 { "type", .same = "1" },
	{ 0 },
};

static void write_cell(const struct firefox_column *column, const struct firefox_row *row,
		       FILE *out)
{
	int32_t value = row->cells[column->cell];

	if (column->same)
		fputs(column->same, out);
	else if (column->is_boolean)
		fputs(value ? "true" : "false", out);
	else
		fprintf(out, value == NO_VALUE ? "null" : "%d", value);
}

static void write_table(const char *name, const struct firefox_table *table,
			const struct firefox_column *columns, FILE *out)
{
	fprintf(out, ",\n\"%s\":{\"length\":%u", name, table->rows->len);
	for (const struct firefox_column *column = columns; column->name; column++) {
		fprintf(out, ",\"%s\":[", column->name);
		for (size_t i = 0; i < table->rows->len; i++) {
			fputs(i ? "," : "", out);
			write_cell(column, table->rows->pdata[i], out);
		}
		fputc(']', out);
	}
	fputc('}', out);
}

static void write_stacks(const struct pp_stacks *stacks, FILE *out)
{
	fprintf(out, ",\n\"stackTable\":{\"length\":%u,\"frame\":[", stacks->count - 1);
	for (uint32_t stack = 1; stack < stacks->count; stack++)
		fprintf(out, stack > 1 ? ",%u" : "%u", pp_stacks_frame(stacks, stack));
	fputs("],\"prefix\":[", out);
	for (uint32_t stack = 1; stack < stacks->count; stack++) {
		uint32_t parent = pp_stacks_parent(stacks, stack);

		fputs(stack > 1 ? "," : "", out);
		fprintf(out, parent == PP_EMPTY_STACK ? "null" : "%u", parent - 1);
	}
	fputs("]}", out);
}

void pp_firefox_tables_flush(struct pp_firefox_tables *tables, FILE *out)
{
	write_stacks(&tables->stacks, out);
	write_table("frameTable", &tables->table[FRAMES], frame_columns, out);
	write_table("funcTable", &tables->table[FUNCTIONS], function_columns, out);
	write_table("nativeSymbols", &tables->table[SYMBOLS], symbol_columns, out);
	write_table("resourceTable", &tables->table[RESOURCES], resource_columns, out);
	fputs(",\n\"stringArray\":[", out);
	for (size_t i = 0; i < tables->strings.texts->len; i++) {
		fputs(i ? "," : "", out);
		pp_json_write(pp_json_text(tables->strings.texts->pdata[i]), out);
	}
	fputc(']', out);
	end_thread(tables);
	begin_thread(tables);
}
