#include "analyze/code/code_names.h"

#include <inttypes.h>

#include "analyze/model/address_map.h"
#include "analyze/runtimes/code_scopes.h"
#include "analyze/runtimes/generated_names.h"
#include "analyze/runtimes/jit_names.h"
#include "analyze/store/places.h"

struct address_space {
	const struct pp_image *image;
	struct pp_address_map *mappings, *code;
};

struct pp_code_namer {
	const struct pp_profile *profile;
	GStringChunk *strings;
	GArray *origins;
	GHashTable *jit_names; /* struct pp_code_origin, by the address of a spelling */

	struct pp_binary *binary;
	const struct pp_code *code;
	struct pp_scope_reader scopes;
	struct pp_line_reader lines;
	struct address_space space; /* of the last JIT code whose targets were named */
};

struct pp_code_namer *pp_code_namer_create(const struct pp_profile *profile)
{
	struct pp_code_namer namer = {
		.profile = profile,
		.strings = g_string_chunk_new(1 << 14),
		.origins = g_array_new(false, false, sizeof(struct pp_code_origin)),
		.jit_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};

	return g_memdup2(&namer, sizeof(namer));
}

static void clear_space(struct address_space *space)
{
	g_clear_pointer(&space->mappings, pp_address_map_destroy);
	g_clear_pointer(&space->code, pp_address_map_destroy);
}

void pp_code_namer_destroy(struct pp_code_namer *namer)
{
	clear_space(&namer->space);
	pp_scope_reader_clear(&namer->scopes);
	g_hash_table_unref(namer->jit_names);
	g_array_unref(namer->origins);
	g_string_chunk_free(namer->strings);
	g_free(namer);
}

const struct pp_image *pp_code_namer_image(const struct pp_code_namer *namer,
					   const struct pp_code *code)
{
	const GPtrArray *images = namer->profile->recording->images;

	for (size_t i = 0; i < images->len; i++) {
		const struct pp_image *image = images->pdata[i];

		if ((uintptr_t)code - (uintptr_t)image->code->data <
		    image->code->len * sizeof(*code))
			return image;
	}
	g_assert_not_reached();
}

void pp_code_namer_begin(struct pp_code_namer *namer, struct pp_binary *binary,
			 const struct pp_code *code)
{
	namer->binary = binary;
	namer->code = code;
	pp_scope_reader_clear(&namer->scopes);
	if (!binary) {
		namer->scopes = pp_scope_reader_begin(code);
		namer->lines = pp_line_reader_begin(code);
	}
}

/* The name and the file that a frame would get. */
static const struct pp_code_origin *parse_spelling(struct pp_code_namer *namer, uint32_t runtime,
						   const char *spelling)
{
	struct pp_code_origin *origin = g_hash_table_lookup(namer->jit_names, spelling);

	if (origin)
		return origin;
	g_auto(pp_jit_name) name = pp_jit_name_parse(runtime, spelling);
	g_autofree char *steady = pp_name_without_run_numbers(name.function);

	origin = g_new0(struct pp_code_origin, 1);
	origin->function = g_string_chunk_insert_const(namer->strings, steady ?: name.function);
	origin->file = g_string_chunk_insert_const(namer->strings, name.file);
	origin->definition = (struct pp_definition){ NULL, name.line, name.column };
	g_hash_table_insert(namer->jit_names, (void *)spelling, origin);
	return origin;
}

const char *pp_code_namer_name(struct pp_code_namer *namer, const struct pp_code *code)
{
	return parse_spelling(namer, code->runtime, code->name)->function;
}

static void add_scope(struct pp_code_namer *namer, const struct pp_code_scope *scope)
{
	struct pp_code_origin origin =
		*parse_spelling(namer, namer->code->runtime, scope->spelling);

	origin.file = *scope->file ? scope->file : origin.file;
	origin.line = scope->line;
	g_array_append_val(namer->origins, origin);
}

static void add_jit_origins(struct pp_code_namer *namer, uint64_t avma)
{
	const GArray *scopes = pp_scope_reader_seek(&namer->scopes, avma);

	for (size_t i = 0; i < scopes->len; i++)
		add_scope(namer, &g_array_index(scopes, struct pp_code_scope, i));
	if (scopes->len > 0)
		return;
	pp_line_reader_seek(&namer->lines, avma);
	add_scope(namer, &(struct pp_code_scope){ namer->code->name, namer->lines.file,
						  namer->lines.line });
}

const GArray *pp_code_namer_origins(struct pp_code_namer *namer, uint64_t address)
{
	const struct pp_source_frame *frames;
	size_t count = namer->binary ? pp_binary_lookup(namer->binary, address, &frames) : 0;

	g_array_set_size(namer->origins, 0);
	for (size_t i = 0; i < count; i++) {
		struct pp_code_origin origin = { frames[i].function, frames[i].file ?: "",
						 frames[i].line, frames[i].definition };

		g_array_append_val(namer->origins, origin);
	}
	if (!namer->binary)
		add_jit_origins(namer, address);
	return namer->origins;
}

static const char *with_offset(struct pp_code_namer *namer, const char *name, uint64_t offset)
{
	g_autofree char *text = offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : NULL;

	return text ? g_string_chunk_insert_const(namer->strings, text) : name;
}

static const char *name_native(struct pp_code_namer *namer, struct pp_binary *binary, uint64_t svma)
{
	struct pp_native_code code;

	if (!pp_binary_code(binary, svma, &code))
		return NULL;
	return with_offset(namer, code.name, code.is_one_function ? svma - code.start_svma : 0);
}

/* By what lay there when the code was loaded. */
static const char *name_in_process(struct pp_code_namer *namer, uint64_t avma)
{
	const struct pp_image *image = pp_code_namer_image(namer, namer->code);
	struct address_space *space = &namer->space;
	uint64_t time_ns = namer->code->span.from_ns, until_ns = PP_FOREVER;

	if (space->image != image) {
		clear_space(space);
		*space = (struct address_space){ image, pp_address_map_create(image->mappings),
						 pp_address_map_create(image->code) };
	}
	const struct pp_code *code = pp_address_map_find(space->code, avma, time_ns, &until_ns);

	if (code)
		return with_offset(namer, pp_code_namer_name(namer, code),
				   avma - code->span.start_avma);
	const struct pp_mapping *mapping =
		pp_address_map_find(space->mappings, avma, time_ns, &until_ns);

	if (!mapping)
		return NULL;
	struct pp_module_record module = pp_mapping_module(mapping);

	return name_native(
		namer,
		pp_symbolizer_binary(namer->profile->symbolizer, &module, pp_image_author(image)),
		avma - mapping->bias);
}

const char *pp_code_namer_target(struct pp_code_namer *namer,
				 const struct pp_decoded_instruction *instruction)
{
	if (!instruction->target)
		return NULL;
	if (instruction->is_target_slot)
		return namer->binary ? pp_binary_slot_name(namer->binary, instruction->target)
				     : NULL;
	if (namer->binary)
		return name_native(namer, namer->binary, instruction->target);
	return namer->code->has_moved ? NULL : name_in_process(namer, instruction->target);
}
