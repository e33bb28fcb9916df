#include "output/html/page.h"

#include <zlib.h>

#include "format/stream/encode.h"
#include "output/base/string_table.h"
#include "output/html/page_files.h"

struct pp_page_column {
	const char *name;
	GString *bytes;
	size_t length;
};

struct pp_page {
	const char *script;
	enum pp_unit unit;
	json_t *document, *health;
	struct pp_string_table strings;
	GPtrArray *columns;
	struct {
		struct pp_page_column *name, *module, *plain_name, *module_path, *traits;
	} function;
	struct {
		struct pp_page_column *function, *kind, *file, *line, *source, *instruction,
			*inlined;
	} location;
};

static void free_column(void *data)
{
	struct pp_page_column *column = data;

	g_string_free(column->bytes, true);
	g_free(column);
}

json_t *pp_page_kind_json(const struct pp_sample_kind *kind)
{
	return json_pack("{ss sb sb}", "unit", pp_unit_words(kind->unit)->name, "is_interval",
			 kind->is_interval, "is_time", kind->is_time);
}

struct pp_page *pp_page_create(const char *script, const char *title,
			       const struct pp_sample_kind *kind)
{
	struct pp_page *page = g_new0(struct pp_page, 1);
	const struct pp_page_location root = { .kind = PP_PAGE_MARKER, .file = "" };

	page->script = script;
	page->unit = kind->unit;
	page->health = json_pack("{s[] s[] s[]}", "figures", "warnings", "notes");
	page->document = json_pack("{so s[] so}", "title", pp_json_text(title), "facts", "health",
				   page->health);
	pp_page_set(page, "kind", pp_page_kind_json(kind));
	pp_string_table_init(&page->strings);
	page->columns = g_ptr_array_new_with_free_func(free_column);
	page->function.name = pp_page_add_column(page, "function_name");
	page->function.module = pp_page_add_column(page, "function_module");
	page->function.plain_name = pp_page_add_column(page, "function_plain_name");
	page->function.module_path = pp_page_add_column(page, "function_module_path");
	page->function.traits = pp_page_add_column(page, "function_traits");
	page->location.inlined = pp_page_add_column(page, "location_inlined");
	page->location.function = pp_page_add_column(page, "location_function");
	page->location.kind = pp_page_add_column(page, "location_kind");
	page->location.file = pp_page_add_column(page, "location_file");
	page->location.line = pp_page_add_column(page, "location_line");
	page->location.source = pp_page_add_column(page, "location_source");
	page->location.instruction = pp_page_add_column(page, "location_instruction");
	pp_page_add_function(page, &(struct pp_page_function){ .name = "all",
							       .module = "",
							       .traits = PP_PAGE_IS_LABEL });
	pp_page_add_location(page, &root);
	return page;
}

void pp_page_destroy(struct pp_page *page)
{
	json_decref(page->document);
	pp_string_table_clear(&page->strings);
	g_ptr_array_unref(page->columns);
	g_free(page);
}

void pp_page_set(struct pp_page *page, const char *key, json_t *value)
{
	json_object_set_new(page->document, key, value);
}

void pp_page_add_fact(struct pp_page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *fact = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	json_array_append_new(json_object_get(page->document, "facts"), pp_json_text(fact));
}

void pp_page_add_figure(struct pp_page *page, const char *caption, const char *figure)
{
	json_array_append_new(json_object_get(page->health, "figures"),
			      json_pack("[oo]", pp_json_text(caption), pp_json_text(figure)));
}

void pp_page_add_warning(struct pp_page *page, const char *sentence)
{
	json_array_append_new(json_object_get(page->health, "warnings"), pp_json_text(sentence));
}

void pp_page_add_note(struct pp_page *page, const char *sentence)
{
	json_array_append_new(json_object_get(page->health, "notes"), pp_json_text(sentence));
}

struct pp_page_column *pp_page_add_column(struct pp_page *page, const char *name)
{
	struct pp_page_column *column = g_new(struct pp_page_column, 1);

	*column = (struct pp_page_column){ .name = name, .bytes = g_string_new(NULL) };
	g_ptr_array_add(page->columns, column);
	return column;
}

struct pp_page_column *pp_page_add_weights(struct pp_page *page, const char *stem)
{
	g_autofree char *name = g_strconcat(stem, "_", pp_unit_words(page->unit)->suffix, NULL);

	return pp_page_add_column(page, g_intern_string(name));
}

void pp_page_put(struct pp_page_column *column, uint64_t value)
{
	uint8_t bytes[PP_ULEB_MAX_SIZE], *end = pp_put_uleb(bytes, value);

	// A byte at a time: g_string_append_c is inlined, and most values have one or two.
	for (const uint8_t *at = bytes; at < end; at++)
		g_string_append_c(column->bytes, (char)*at);
	column->length++;
}

static void put_text(struct pp_page *page, struct pp_page_column *column, const char *text)
{
	pp_page_put(column, pp_string_table_add(&page->strings, text));
}

uint32_t pp_page_add_function(struct pp_page *page, const struct pp_page_function *function)
{
	put_text(page, page->function.name, function->name);
	put_text(page, page->function.module, function->module);
	put_text(page, page->function.plain_name, function->plain_name ?: "");
	put_text(page, page->function.module_path, function->module_path ?: "");
	pp_page_put(page->function.traits, function->traits);
	return page->function.name->length - 1;
}

uint32_t pp_page_add_location(struct pp_page *page, const struct pp_page_location *location)
{
	pp_page_put(page->location.function, location->function);
	pp_page_put(page->location.kind, location->kind);
	pp_page_put(page->location.inlined, location->is_inlined);
	put_text(page, page->location.file, location->file);
	pp_page_put(page->location.line, location->line);
	pp_page_put(page->location.source, location->source);
	pp_page_put(page->location.instruction, location->instruction);
	return page->location.function->length - 1;
}

/*
 * Each stack's number in preorder. A child follows its parent and its earlier siblings' subtrees.
 */
static uint32_t *number_in_preorder(const struct pp_stacks *tree)
{
	uint32_t *place = g_new0(uint32_t, tree->count);
	g_autofree uint32_t *descendants = g_new0(uint32_t, tree->count);
	g_autofree uint32_t *taken = g_new0(uint32_t, tree->count);

	for (uint32_t stack = tree->count - 1; stack > 0; stack--)
		descendants[pp_stacks_parent(tree, stack)] += descendants[stack] + 1;
	for (uint32_t stack = 1; stack < tree->count; stack++) {
		uint32_t parent = pp_stacks_parent(tree, stack);

		place[stack] = place[parent] + 1 + taken[parent];
		taken[parent] += descendants[stack] + 1;
	}
	return place;
}

uint32_t *pp_page_add_tree(struct pp_page *page, const struct pp_stacks *tree,
			   const uint32_t *by_frame)
{
	struct pp_page_column *distances = pp_page_add_column(page, "node_parent_distance");
	struct pp_page_column *locations = pp_page_add_column(page, "node_location");
	uint32_t *place = number_in_preorder(tree);
	g_autofree struct pp_stack_node *ordered = g_new0(struct pp_stack_node, tree->count);

	for (uint32_t stack = 1; stack < tree->count; stack++) {
		ordered[place[stack]].parent = place[pp_stacks_parent(tree, stack)];
		ordered[place[stack]].frame = by_frame ? by_frame[pp_stacks_frame(tree, stack)]
						       : pp_stacks_frame(tree, stack);
	}
	for (uint32_t node = 0; node < tree->count; node++) {
		pp_page_put(distances, node - ordered[node].parent);
		pp_page_put(locations, ordered[node].frame);
	}
	return place;
}

static void write_base64(const void *bytes, size_t size, FILE *out)
{
	g_autofree char *text = g_base64_encode(bytes, size);

	fputs(text, out);
}

static void write_packed(const char *id, const char *bytes, size_t size, FILE *out)
{
	uLongf packed_size = compressBound(size);
	g_autofree Bytef *packed = g_malloc(packed_size);

	// With room for the worst case it fails only for lack of memory, on which GLib aborts too.
	if (compress2(packed, &packed_size, (const Bytef *)bytes, size, 4) != Z_OK)
		g_error("out of memory");
	fprintf(out, "<script id=\"%s\" type=\"application/octet-stream\">", id);
	write_base64(packed, packed_size, out);
	fputs("</script>\n", out);
}

static void write_data(struct pp_page *page, FILE *out)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	json_t *strings = json_array(), *columns = json_array();

	for (size_t i = 0; i < page->strings.texts->len; i++)
		json_array_append_new(strings, pp_json_text(page->strings.texts->pdata[i]));
	for (size_t i = 0; i < page->columns->len; i++) {
		const struct pp_page_column *column = page->columns->pdata[i];

		json_array_append_new(columns,
				      json_pack("[sI]", column->name, (json_int_t)column->length));
		g_string_append_len(bytes, column->bytes->str, column->bytes->len);
	}
	pp_page_set(page, "strings", strings);
	pp_page_set(page, "columns", columns);
	g_autofree char *json = json_dumps(page->document, JSON_COMPACT);

	write_packed("document", json, strlen(json), out);
	write_packed("columns", bytes->str, bytes->len, out);
}

static void write_files(const char *suffix, FILE *out)
{
	for (const struct pp_page_file *file = pp_page_files; file->name; file++)
		if (g_str_has_suffix(file->name, suffix))
			fputs(file->text, out);
}

/* An import map lets the modules import each other from inside one file, with no bundler. */
static void write_modules(FILE *out)
{
	const char *separator = "";

	fputs("<script type=\"importmap\">{\"imports\": {", out);
	for (const struct pp_page_file *file = pp_page_files; file->name; file++) {
		if (!g_str_has_suffix(file->name, ".js"))
			continue;
		fprintf(out, "%s\n\"page/%s\": \"data:text/javascript;base64,", separator,
			file->name);
		write_base64(file->text, strlen(file->text), out);
		fputc('"', out);
		separator = ",";
	}
	fputs("}}</script>\n", out);
}

void pp_page_write(struct pp_page *page, FILE *out)
{
	// The policy forbids every request, and every way of turning a string into markup.
	fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; "
	      "require-trusted-types-for 'script'\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<title>preprof</title>\n",
	      out);
	write_files("guard.html", out);
	fputs("<style>\n", out);
	write_files(".css", out);
	fputs("</style>\n", out);
	write_files("body.html", out);
	write_modules(out);
	write_data(page, out);
	// guard.html has showFailure, and takes a file without the last element to be cut short.
	fprintf(out,
		"<script type=\"module\">\n"
		"import(\"page/%s\").then(({ main }) => main()).catch((error) =>\n"
		"  showFailure(`The file is damaged, or the browser is too old. (${error})`));\n"
		"</script>\n<div id=\"end\"></div>\n",
		page->script);
}
