#include "outside/hotspot/nmethod.h"

#include <glib.h>

#include "analyze/base/java_spelling.h"
#include "format/code_tables/scope_table.h"
#include "interpreters/hotspot/methods.h"
#include "interpreters/hotspot/tables.h"

enum { MAX_PC_DESCS = 1 << 16, MAX_METHODS = 2048 };

#define QUERY(member, type) PP_VM_QUERY(struct pp_nmethod_layout, member, type, "_" #member)

bool pp_nmethod_find_layout(const struct pp_elf *jvm, struct pp_nmethod_layout *layout_ret)
{
	static const struct pp_vm_query queries[] = {
		QUERY(compile_id, "nmethod"),
		QUERY(data_offset, "CodeBlob"),
		QUERY(scopes_pcs_offset, "nmethod"),
		PP_VM_QUERY(struct pp_nmethod_layout, pc_desc_size, "PcDesc", NULL),
		QUERY(pc_offset, "PcDesc"),
		QUERY(scope_decode_offset, "PcDesc"),
		QUERY(scopes_data_offset, "nmethod"),
		QUERY(scopes_data_begin, "CompiledMethod"),
		QUERY(dependencies_offset, "nmethod"),
		QUERY(immutable_data, "nmethod"),
		QUERY(metadata_offset, "nmethod"),
		QUERY(mutable_data, "CodeBlob"),
		QUERY(relocation_size, "CodeBlob"),
	};
	struct pp_nmethod_layout layout;

	memset(&layout, 0xff, sizeof(layout));
	pp_vm_ask(jvm, queries, G_N_ELEMENTS(queries), &layout);
	const uint16_t needed[] = {
		layout.compile_id,
		layout.data_offset,
		layout.scopes_pcs_offset,
		layout.pc_desc_size,
		layout.pc_offset,
		layout.scope_decode_offset,
		MIN(layout.scopes_data_offset, layout.scopes_data_begin),
		MIN(layout.dependencies_offset,
		    MAX(layout.immutable_data, layout.scopes_data_offset)),
		MIN(layout.metadata_offset, MAX(layout.mutable_data, layout.relocation_size)),
	};

	layout.has_all_places =
		(uint8_t)pp_word_at(jvm->memory, pp_vm_flag(jvm, "DebugNonSafepoints"));
	*layout_ret = layout;
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
		if (needed[i] == PP_HOTSPOT_ABSENT)
			return false;
	}
	return layout.pc_desc_size > 0;
}

struct decoded_scope {
	uint32_t sender; /* the offset of the scope around it, or 0 */
	struct pp_scope scope;
};

struct nmethod_reading {
	const struct pp_hotspot_reading *hotspot;
	const struct pp_nmethod_layout *layout;
	uint64_t avma, pcs_avma, pcs_end_avma, scopes_avma, metadata_avma;
	GArray *methods;    /* struct pp_java_method; the first is the one that was compiled */
	GHashTable *scopes; /* struct decoded_scope, by its offset */
};

static uint64_t field(const struct nmethod_reading *reading, uint16_t offset, unsigned size)
{
	return pp_hotspot_number(reading->hotspot, reading->avma + offset, size);
}

/* They follow the code. JDK 23 moved the PcDescs and scopes to the C heap, and 25 the metadata. */
static void find_parts(struct nmethod_reading *reading)
{
	const struct pp_nmethod_layout *layout = reading->layout;
	bool is_apart = layout->immutable_data != PP_HOTSPOT_ABSENT;
	uint64_t base = is_apart ? field(reading, layout->immutable_data, 8) : reading->avma;

	reading->pcs_avma = base + field(reading, layout->scopes_pcs_offset, 4);
	reading->scopes_avma = layout->scopes_data_begin != PP_HOTSPOT_ABSENT
				       ? field(reading, layout->scopes_data_begin, 8)
				       : base + field(reading, layout->scopes_data_offset, 4);
	reading->pcs_end_avma = is_apart ? reading->scopes_avma
					 : base + field(reading, layout->dependencies_offset, 4);
	if (layout->metadata_offset == PP_HOTSPOT_ABSENT)
		reading->metadata_avma = field(reading, layout->mutable_data, 8) +
					 field(reading, layout->relocation_size, 4);
	else if (is_apart)
		reading->metadata_avma = reading->avma + field(reading, layout->data_offset, 4) +
					 field(reading, layout->metadata_offset, 2);
	else
		reading->metadata_avma = reading->avma + field(reading, layout->metadata_offset, 4);
}

static struct pp_java_method *method_at(const struct nmethod_reading *reading, uint32_t index)
{
	return &g_array_index(reading->methods, struct pp_java_method, index);
}

static bool find_method(const struct nmethod_reading *reading, uint64_t avma, uint32_t *index_ret)
{
	struct pp_java_method method;

	for (*index_ret = 0; *index_ret < reading->methods->len; ++*index_ret) {
		if (method_at(reading, *index_ret)->avma == avma)
			return true;
	}
	if (*index_ret == MAX_METHODS || !pp_java_method_read(reading->hotspot, avma, &method) ||
	    method.id == 0)
		return false;
	g_array_append_val(reading->methods, method);
	return true;
}

/* 0 if it is not known. */
static uint32_t line_at(const struct nmethod_reading *reading, uint32_t index, uint32_t bci)
{
	struct pp_java_method *method = method_at(reading, index);
	uint32_t line = pp_interpreted_position(
		pp_java_method_frame(reading->hotspot, method, method->bytecode.avma + bci));

	return line == PP_POSITION_UNKNOWN ? 0 : line;
}

/*
 * A scope begins with its sender's offset, its method's place in the metadata and its bytecode
 * index. The last two are raised by one, and the index of a prologue is -1. NULL if it is garbage.
 */
static const struct decoded_scope *scope_at(const struct nmethod_reading *reading, uint32_t offset)
{
	struct decoded_scope *known =
		g_hash_table_lookup(reading->scopes, GUINT_TO_POINTER(offset));

	if (known)
		return known;
	uint64_t avma = reading->scopes_avma + offset;
	struct decoded_scope found = { .sender = pp_java_take_number(reading->hotspot, &avma) };
	uint64_t place = pp_java_take_number(reading->hotspot, &avma);
	uint32_t bci = pp_java_take_number(reading->hotspot, &avma);
	uint64_t method = pp_hotspot_word(reading->hotspot,
					  reading->metadata_avma + (place - 1) * sizeof(uint64_t));

	if (place == 0 || !find_method(reading, method, &found.scope.method))
		return NULL;
	found.scope.line = line_at(reading, found.scope.method, bci > 0 ? bci - 1 : 0);
	known = g_memdup2(&found, sizeof(found));
	g_hash_table_insert(reading->scopes, GUINT_TO_POINTER(offset), known);
	return known;
}

/*
 * Outermost first. Of a chain that makes no sense only the compiled method is left, with no line.
 * Returns how many there are.
 */
static uint32_t list_scopes(const struct nmethod_reading *reading, uint32_t offset,
			    struct pp_scope scopes_ret[PP_MAX_SCOPES])
{
	const struct decoded_scope *scope;
	uint32_t first = PP_MAX_SCOPES;

	for (; offset && first > 0 && (scope = scope_at(reading, offset)); offset = scope->sender)
		scopes_ret[--first] = scope->scope;
	if (offset || first == PP_MAX_SCOPES || scopes_ret[first].method != 0) {
		scopes_ret[0] = (struct pp_scope){ 0 };
		return 1;
	}
	memmove(scopes_ret, scopes_ret + first, (PP_MAX_SCOPES - first) * sizeof(*scopes_ret));
	return PP_MAX_SCOPES - first;
}

/*
 * By default only safepoints, such as calls, have PcDescs. The code between two of them may be of
 * a method that neither is in, so it gets only the inlined calls that both are in.
 */
static uint32_t count_agreed(const struct pp_scope_table *table, const struct pp_scope *scopes,
			     uint32_t depth)
{
	uint32_t count = 1;

	while (count < MIN(depth, table->depth) &&
	       scopes[count].method == table->scopes[count].method &&
	       scopes[count - 1].line == table->scopes[count - 1].line)
		count++;
	return count;
}

/* The first and last PcDescs are sentinels, which have no scope. */
static void add_places(const struct nmethod_reading *reading, uint64_t code_size,
		       struct pp_scope_table *table)
{
	const struct pp_nmethod_layout *layout = reading->layout;
	uint64_t desc = reading->pcs_avma;
	struct pp_scope scopes[PP_MAX_SCOPES];

	for (unsigned i = 0; i < MAX_PC_DESCS && desc < reading->pcs_end_avma;
	     i++, desc += layout->pc_desc_size) {
		uint32_t end = pp_hotspot_number(reading->hotspot, desc + layout->pc_offset, 4);
		uint32_t offset =
			pp_hotspot_number(reading->hotspot, desc + layout->scope_decode_offset, 4);

		if (!offset || end <= table->row_end || end > code_size)
			continue;
		uint32_t depth = list_scopes(reading, offset, scopes);

		if (!layout->has_all_places)
			pp_scope_table_add(table, scopes, count_agreed(table, scopes, depth),
					   end - 1);
		pp_scope_table_add(table, scopes, depth, end);
	}
	pp_scope_table_flush(table);
}

static struct pp_function_record function_at(const struct nmethod_reading *reading, uint32_t index)
{
	return pp_function_record_of(&reading->hotspot->process->functions,
				     method_at(reading, index)->id)
		.function;
}

static char *file_of(const struct pp_function_record *function)
{
	return g_strndup(function->file.data, function->file.size);
}

/* Without inlined methods, the lines say it all. */
static void put_inlines(const struct nmethod_reading *reading, const struct pp_code_table *rows,
			struct pp_code_table *inlines)
{
	if (reading->methods->len < 2 || rows->has_failed)
		return;
	pp_code_table_put_number(inlines, reading->methods->len);
	for (uint32_t i = 0; i < reading->methods->len; i++) {
		struct pp_function_record function = function_at(reading, i);
		g_autofree char *name = pp_java_spelling(&function), *file = file_of(&function);

		pp_code_table_put_text(inlines, name);
		pp_code_table_put_text(inlines, file);
	}
	pp_code_table_put(inlines, pp_code_table_bytes(rows));
}

bool pp_nmethod_describe(const struct pp_hotspot_reading *hotspot,
			 const struct pp_nmethod_layout *layout, const struct pp_blob *blob,
			 struct pp_nmethod_description *description_ret)
{
	g_autoptr(GArray) methods = g_array_new(false, false, sizeof(struct pp_java_method));
	g_autoptr(GHashTable) scopes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct nmethod_reading reading = { hotspot, layout, blob->extent.avma, .methods = methods,
					   .scopes = scopes };
	uint32_t first;

	if (!find_method(&reading, field(&reading, hotspot->jvm->layout.nmethod.method, 8), &first))
		return false;
	struct pp_function_record function = function_at(&reading, first);
	g_autofree char *file = file_of(&function);
	struct pp_scope_table table = { .file = file };

	find_parts(&reading);
	add_places(&reading, blob->extent.size, &table);
	/* A tiny method has no places, but its file is part of what it is known by. */
	if (table.lines.size == 0 && *file)
		pp_code_table_put_line(&table.lines, 0, line_at(&reading, first, 0), file);
	*description_ret = (struct pp_nmethod_description){ pp_java_spelling(&function),
							    .lines = table.lines };
	put_inlines(&reading, &table.rows, &description_ret->inlines);
	pp_code_table_free(&table.rows);
	return true;
}

void pp_nmethod_description_clear(struct pp_nmethod_description *description)
{
	g_free(description->name);
	pp_code_table_free(&description->lines);
	pp_code_table_free(&description->inlines);
}
