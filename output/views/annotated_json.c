#include "output/views/annotated_json.h"

#include <inttypes.h>

#include "output/views/head.h"
#include "output/views/rows.h"

static void set_known_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, text ? pp_json_text(text) : json_null());
}

/* As text, since a reader's numbers may have fewer than 64 bits. */
static void set_address(json_t *object, const char *key, uint64_t address, bool is_known)
{
	json_object_set_new(object, key,
			    is_known ? json_sprintf("0x%" PRIx64, address) : json_null());
}

static void set_place(json_t *object, const struct pp_code_origin *origin)
{
	set_known_text(object, "file", origin->line ? origin->file : NULL);
	json_object_set_new(object, "line",
			    origin->line ? json_integer(origin->line) : json_null());
}

/* Begin an object with the members of `start`, which is released, and then an array. */
static void open_array(json_t *start, const char *key, FILE *out)
{
	fputc('{', out);
	json_dumpf(start, out, JSON_COMPACT | JSON_EMBED | JSON_REAL_PRECISION(15));
	json_decref(start);
	fprintf(out, ",\"%s\":[", key);
}

static void begin_entry(size_t index, FILE *out)
{
	fputs(index > 0 ? ",\n" : "\n", out);
}

static void write_file(const struct pp_annotated_file *file, enum pp_unit unit, FILE *out)
{
	g_autofree char *problem = pp_source_problem(file->source);
	json_t *object = json_object();

	pp_json_set_text(object, "file", file->name);
	set_known_text(object, "path", file->source->lines ? file->source->path : NULL);
	json_object_set_new(object, "verified",
			    json_boolean(file->source->state == PP_SOURCE_VERIFIED));
	set_known_text(object, "problem", problem);
	open_array(object, "lines", out);
	for (size_t i = 0; i < file->lines->len; i++) {
		const struct pp_annotated_line *line =
			&g_array_index(file->lines, struct pp_annotated_line, i);
		json_t *row = json_object();

		pp_json_set_count(row, "line", line->number);
		set_known_text(row, "text", pp_source_line(file->source, line->number));
		pp_json_set_cost(row, unit, line->cost);
		begin_entry(i, out);
		pp_json_write(row, out);
	}
	fputs("]}", out);
}

static json_t *instruction_json(const struct pp_listed_instruction *listed)
{
	const struct pp_decoded_instruction *decoded = &listed->decoded;
	json_t *row = json_object();
	json_t *inlined = listed->inlined.function ? json_object() : json_null();

	set_address(row, "address", decoded->address, true);
	pp_json_set_count(row, "size", decoded->size);
	pp_json_set_text(row, "text", decoded->text);
	set_address(row, "target_address", decoded->target,
		    decoded->target && !decoded->is_target_slot);
	set_known_text(row, "target", listed->target);
	set_place(row, &listed->origin);
	if (listed->inlined.function) {
		pp_json_set_text(inlined, "function", listed->inlined.function);
		set_place(inlined, &listed->inlined);
	}
	json_object_set_new(row, "inlined", inlined);
	return row;
}

static void write_block(const struct pp_annotated_block *block, enum pp_unit unit, FILE *out)
{
	const struct pp_listing *listing = block->listing;
	json_t *object = json_object();

	pp_json_set_text(object, "name", listing->name);
	set_address(object, "address", listing->start, listing->end > listing->start);
	json_object_set_new(object, "pid", listing->pid ? json_integer(listing->pid) : json_null());
	json_object_set_new(object, "inlined", json_boolean(listing->is_inlined));
	set_known_text(object, "problem", listing->problem);
	pp_json_set_cost(object, unit, block->cost);
	open_array(object, "instructions", out);
	for (size_t i = 0, written = 0; i < listing->instructions->len; i++) {
		if (!pp_listing_at(listing, i)->is_shown)
			continue;
		json_t *row = instruction_json(pp_listing_at(listing, i));

		pp_json_set_cost(row, unit, block->costs[i]);
		begin_entry(written++, out);
		pp_json_write(row, out);
	}
	fputs("]}", out);
}

static void write_function(const struct pp_profile *profile,
			   const struct pp_annotated_function *annotated, FILE *out)
{
	enum pp_unit unit = profile->kind.unit;
	json_t *object = pp_function_json(profile, annotated->function);

	pp_json_set_cost(object, unit, annotated->cost);
	open_array(object, "files", out);
	for (size_t i = 0; i < annotated->files->len; i++) {
		begin_entry(i, out);
		write_file(&g_array_index(annotated->files, struct pp_annotated_file, i), unit,
			   out);
	}
	fputs("],\"code\":[", out);
	for (size_t i = 0; i < annotated->blocks->len; i++) {
		begin_entry(i, out);
		write_block(&g_array_index(annotated->blocks, struct pp_annotated_block, i), unit,
			    out);
	}
	fputs("]}", out);
}

void pp_annotated_print_json(const struct pp_annotate_request *request, FILE *out)
{
	const struct pp_view_request *view = &request->view;
	g_autoptr(GArray) functions = pp_annotate_functions(request);

	open_array(pp_head_json(view->profile, view->health), "functions", out);
	for (size_t i = 0; i < MIN(functions->len, view->limit); i++) {
		begin_entry(i, out);
		write_function(view->profile,
			       &g_array_index(functions, struct pp_annotated_function, i), out);
	}
	fputs("]}\n", out);
}
