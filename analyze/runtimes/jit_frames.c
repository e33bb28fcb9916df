#include "analyze/runtimes/jit_frames.h"

#include <string.h>

#include "analyze/model/address_map.h"
#include "analyze/runtimes/code_scopes.h"
#include "analyze/runtimes/line_tables.h"
#include "analyze/runtimes/state_rules.h"

struct pp_jit_namer {
	struct pp_profile *profile;
	bool has_lines;
	GHashTable *modules;   /* by interned path */
	GHashTable *functions; /* by struct pp_code or struct pp_function_record */
};

struct pp_jit_namer *pp_jit_namer_create(struct pp_profile *profile, bool has_lines)
{
	struct pp_jit_namer namer = { profile, has_lines, g_hash_table_new(NULL, NULL),
				      g_hash_table_new(NULL, NULL) };

	for (size_t i = 0; i < profile->modules->len; i++)
		if (pp_profile_module(profile, i)->is_jit)
			g_hash_table_insert(namer.modules,
					    (void *)pp_profile_module(profile, i)->path,
					    GSIZE_TO_POINTER(i));
	return g_memdup2(&namer, sizeof(namer));
}

void pp_jit_namer_destroy(struct pp_jit_namer *namer)
{
	g_hash_table_unref(namer->modules);
	g_hash_table_unref(namer->functions);
	g_free(namer);
}

/* Each assembly or script is a module, which keeps apart functions that have the same name. */
static uint32_t module_of(struct pp_jit_namer *namer, enum pp_runtime_id runtime,
			  const struct pp_jit_name *source)
{
	static const char *const labels[] = {
		[PP_RUNTIME_OTHER] = "[perf map]",  [PP_RUNTIME_API] = "[jit]",
		[PP_RUNTIME_CORECLR] = "[dotnet]",  [PP_RUNTIME_MONO] = "[mono]",
		[PP_RUNTIME_HOTSPOT] = "[java]",    [PP_RUNTIME_NODE] = "[node]",
		[PP_RUNTIME_CPYTHON] = "[python]",  [PP_RUNTIME_PHP] = "[php]",
		[PP_RUNTIME_RUBY] = "[ruby]",	    [PP_RUNTIME_PERL] = "[perl]",
		[PP_RUNTIME_GDB_JIT] = "[gdb jit]",
	};
	_Static_assert(G_N_ELEMENTS(labels) == PP_RUNTIME_LAST + 1, "each runtime has a label");
	const char *space = *source->unit ? " " : "";
	g_autofree char *path = g_strconcat(labels[runtime], space, source->unit, NULL);
	g_autofree char *name = g_strconcat(labels[runtime], space, source->label, NULL);
	struct pp_profile_module module = {
		.path = pp_profile_intern(namer->profile, path),
		.name = pp_profile_intern(namer->profile, name),
		.build_id = "",
		.symbols.level = PP_SYMBOLS_FUNCTIONS,
		.is_jit = true,
	};
	void *index;

	if (!g_hash_table_lookup_extended(namer->modules, module.path, NULL, &index)) {
		index = GUINT_TO_POINTER(namer->profile->modules->len);
		g_array_append_val(namer->profile->modules, module);
		g_hash_table_insert(namer->modules, (void *)module.path, index);
	}
	return GPOINTER_TO_UINT(index);
}

static uint32_t add_function(struct pp_jit_namer *namer, const struct pp_code *code,
			     const char *spelling, const char *file)
{
	g_auto(pp_jit_name) name = pp_jit_name_parse(code->runtime, spelling);
	bool is_stub = name.is_stub || (code->flags & PP_CODE_IS_STUB);
	struct pp_function function = {
		.name = name.function,
		.definition = pp_jit_name_definition(&name),
		.file = *file ? file : name.file,
		.module = module_of(namer, code->runtime, &name),
		.kind = PP_FUNCTION_JIT,
		.hiding = is_stub ? PP_HIDDEN_UNLESS_LEAF : PP_SHOWN,
		.runtime = code->runtime,
		.is_stub = is_stub,
	};

	// Each frame of HotSpot's interpreter is followed by its method, unless that has returned.
	if (is_stub && code->runtime == PP_RUNTIME_HOTSPOT &&
	    g_str_equal(spelling, "Interpreter")) {
		function.name = "[Java interpreter]";
		function.hiding = PP_HIDDEN;
	}
	return pp_profile_add_function(namer->profile, &function);
}

static void add_frame(struct pp_jit_namer *namer, struct pp_frame frame, GArray *frames)
{
	if (!namer->has_lines)
		frame = (struct pp_frame){ .function = frame.function,
					   .is_inlined = frame.is_inlined,
					   .is_stitched = frame.is_stitched };
	uint32_t index = pp_profile_add_frame(namer->profile, &frame);

	g_array_append_val(frames, index);
}

void pp_jit_inlined_methods(const struct pp_code *code, uint64_t avma, GPtrArray *spellings)
{
	g_auto(pp_scope_reader) reader = pp_scope_reader_begin(code);
	const GArray *scopes = pp_scope_reader_seek(&reader, avma);

	for (size_t i = 1; i < scopes->len; i++)
		g_ptr_array_add(spellings,
				(void *)g_array_index(scopes, struct pp_code_scope, i).spelling);
}

static bool name_scopes(struct pp_jit_namer *namer, const struct pp_code *code, uint64_t avma,
			GArray *frames)
{
	g_auto(pp_scope_reader) reader = pp_scope_reader_begin(code);
	const GArray *scopes = pp_scope_reader_seek(&reader, avma);

	for (size_t i = 0; i < scopes->len; i++) {
		const struct pp_code_scope *scope = &g_array_index(scopes, struct pp_code_scope, i);
		struct pp_frame frame = {
			.address = avma,
			.file = scope->file,
			.code = code,
			.function = add_function(namer, code, scope->spelling, scope->file),
			.line = scope->line,
			.is_inlined = i > 0,
		};

		if (!*frame.file)
			frame.file = pp_profile_function(namer->profile, frame.function)->file;
		add_frame(namer, frame, frames);
	}
	return scopes->len > 0;
}

void pp_jit_namer_name(struct pp_jit_namer *namer, const struct pp_code *code, uint64_t avma,
		       GArray *frames)
{
	struct pp_frame frame = { .address = avma, .file = "", .code = code };
	void *function;

	if (code->inlines.size > 0 && name_scopes(namer, code, avma, frames))
		return;
	// Java's interpreted and inlined frames always have their file, and are of one function.
	if (namer->has_lines || code->runtime == PP_RUNTIME_HOTSPOT)
		frame.line = pp_code_find_line(code, avma, &frame.file);
	if (!g_hash_table_lookup_extended(namer->functions, code, NULL, &function)) {
		function = GUINT_TO_POINTER(add_function(namer, code, code->name, frame.file));
		g_hash_table_insert(namer->functions, (void *)code, function);
	}
	frame.function = GPOINTER_TO_UINT(function);
	if (!*frame.file)
		frame.file = pp_profile_function(namer->profile, frame.function)->file;
	add_frame(namer, frame, frames);
}

struct pp_jit_name pp_interpreted_frame_name(const struct pp_image *image, uint64_t annotation)
{
	const struct pp_function_record *function = pp_image_function(image, annotation);
	const char *language = pp_annotation_kind(annotation) == PP_ANNOTATION_UNREAD
				       ? pp_interpreted_language(pp_annotation_value(annotation))
				       : NULL;
	g_autofree char *name = language ? g_strdup_printf("[unread %s frames]", language) : NULL;

	return function ? pp_interpreted_name(function)
			: pp_jit_name_parse(PP_RUNTIME_OTHER, name ?: "[unread frames]");
}

static uint32_t add_interpreted(struct pp_jit_namer *namer, const struct pp_image *image,
				uint64_t annotation)
{
	const struct pp_function_record *record = pp_image_function(image, annotation);
	g_auto(pp_jit_name) name = pp_interpreted_frame_name(image, annotation);
	struct pp_function function = {
		.name = name.function,
		.definition = pp_jit_name_definition(&name),
		.file = name.file,
		.module = record ? module_of(namer, record->runtime, &name) : PP_NONE,
		.kind = PP_FUNCTION_JIT,
		.runtime = record ? record->runtime : PP_RUNTIME_OTHER,
		.is_unread = !record,
	};

	return pp_profile_add_function(namer->profile, &function);
}

void pp_jit_namer_name_interpreted(struct pp_jit_namer *namer, const struct pp_image *image,
				   uint64_t annotation, GArray *frames)
{
	const struct pp_function_record *record = pp_image_function(image, annotation);
	struct pp_frame frame = { .is_stitched =
					  pp_annotation_kind(annotation) == PP_ANNOTATION_AWAITER };
	void *function;

	if (!record || !g_hash_table_lookup_extended(namer->functions, record, NULL, &function)) {
		function = GUINT_TO_POINTER(add_interpreted(namer, image, annotation));
		g_hash_table_insert(namer->functions, (void *)record, function);
	}
	frame.function = GPOINTER_TO_UINT(function);
	frame.file = pp_profile_function(namer->profile, frame.function)->file;
	if (record && namer->has_lines)
		frame.line = pp_line_table_find(record, pp_interpreted_position(annotation));
	add_frame(namer, frame, frames);
}
