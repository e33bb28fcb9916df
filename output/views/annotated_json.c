#include "output/views/annotated_json.h"

#include <inttypes.h>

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

static json_t *file_json(const struct pp_annotated_file *file, enum pp_unit unit)
{
	g_autofree char *problem = pp_source_problem(file->source);
	json_t *object = json_object();

	pp_json_set_text(object, "file", file->name);
	set_known_text(object, "path", file->source->lines ? file->source->path : NULL);
	set_known_text(object, "problem", problem);
	json_t *lines = pp_json_add_array(object, "lines");

	for (size_t i = 0; i < file->lines->len; i++) {
		const struct pp_annotated_line *line =
			&g_array_index(file->lines, struct pp_annotated_line, i);
		json_t *row = json_object();

		pp_json_set_count(row, "line", line->number);
		set_known_text(row, "text", pp_source_line(file->source, line->number));
		pp_json_set_cost(row, unit, line->cost);
		json_array_append_new(lines, row);
	}
	return object;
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

static json_t *block_json(const struct pp_annotated_block *block, enum pp_unit unit)
{
	const struct pp_listing *listing = block->listing;
	json_t *object = json_object();

	pp_json_set_text(object, "name", listing->name);
	set_address(object, "address", listing->start, listing->end > listing->start);
	json_object_set_new(object, "pid", listing->pid ? json_integer(listing->pid) : json_null());
	json_object_set_new(object, "inlined", json_boolean(listing->is_inlined));
	set_known_text(object, "problem", listing->problem);
	pp_json_set_cost(object, unit, block->cost);
	json_t *rows = pp_json_add_array(object, "instructions");

	for (size_t i = 0; i < listing->instructions->len; i++) {
		if (!pp_listing_at(listing, i)->is_shown)
			continue;
		json_t *row = instruction_json(pp_listing_at(listing, i));

		pp_json_set_cost(row, unit, block->costs[i]);
		json_array_append_new(rows, row);
	}
	return object;
}

static json_t *function_json(const struct pp_profile *profile,
			     const struct pp_annotated_function *annotated)
{
	enum pp_unit unit = profile->kind.unit;
	const struct pp_annotated_file *file = (const void *)annotated->files->data;
	const struct pp_annotated_block *block = (const void *)annotated->blocks->data;
	json_t *object = pp_function_json(profile, annotated->function);

	pp_json_set_cost(object, unit, annotated->cost);
	json_t *files = pp_json_add_array(object, "files");
	json_t *blocks = pp_json_add_array(object, "code");

	for (size_t i = 0; i < annotated->files->len; i++)
		json_array_append_new(files, file_json(&file[i], unit));
	for (size_t i = 0; i < annotated->blocks->len; i++)
		json_array_append_new(blocks, block_json(&block[i], unit));
	return object;
}

void pp_annotated_add_json(const struct pp_annotate_request *request, json_t *report)
{
	g_autoptr(GArray) functions = pp_annotate(request);
	const struct pp_annotated_function *all = (const void *)functions->data;
	json_t *list = pp_json_add_array(report, "functions");

	for (size_t i = 0; i < MIN(functions->len, request->view.limit); i++)
		json_array_append_new(list, function_json(request->view.profile, &all[i]));
}
