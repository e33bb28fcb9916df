#include "preload/host/runtimes/hotspot_method.h"
#include "preload/host/libc/own_allocations.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/code_tables/scope_table.h"
#include "preload/host/requests/code.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/state/counters.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"

struct java_method {
	void *id;
	char *name; /* "java.util.Map$Entry.getKey" */
	char *file;
	struct pp_jvmti_line *lines;
	int32_t line_count;
};

enum { MAX_METHODS = 2048 };

struct java_compilation {
	pp_jvmti *env;
	struct pp_scope_table table;
	uint32_t method_count; /* the first is the one that was compiled */
	struct java_method methods[MAX_METHODS];
};

/* "La/b/C;" is a.b.C. A hidden class has a dot and an address too, which differs in each run. */
static char *name_of(char *class, const char *method)
{
	char *name;

	class += *class == 'L';
	class[strcspn(class, ".;")] = 0;
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';
	return asprintf(&name, "%s.%s", class, method) < 0 ? NULL : name;
}

/* Calls that fail, as for a class that is gone, leave their results alone. */
static struct java_method look_up(pp_jvmti *env, void *id)
{
	struct java_method method = { .id = id };
	char *class_name = NULL, *name = NULL;
	void *class;

	if (pp_jvmti_method_class(env, id, &class) == 0) {
		pp_jvmti_class_signature(env, class, &class_name, NULL);
		pp_jvmti_method_name(env, id, &name, NULL, NULL);
		if (pp_jvmti_lines(env, id, &method.line_count, &method.lines) != 0)
			method.line_count = 0;
		if (method.line_count > 0)
			pp_jvmti_source_file(env, class, &method.file);
	}
	if (class_name && name)
		method.name = name_of(class_name, name);
	pp_jvmti_free(env, class_name);
	pp_jvmti_free(env, name);
	return method;
}

static struct pp_bytes name_bytes(const struct java_method *method)
{
	return pp_text_bytes(method->name ?: "");
}

static void report_inlining(const struct java_compilation *compiled, uint32_t caller,
			    uint32_t callee)
{
	if (pp_process.settings.events & PP_EVENTS_INLINING)
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_INLINING,
			.inlining = { .method = name_bytes(&compiled->methods[0]),
				      .caller = name_bytes(&compiled->methods[caller]),
				      .callee = name_bytes(&compiled->methods[callee]) },
		});
}

/* MAX_METHODS if there is no room. */
static uint32_t index_of(struct java_compilation *compiled, void *id, uint32_t caller)
{
	uint32_t index = 0;

	while (index < compiled->method_count && compiled->methods[index].id != id)
		index++;
	if (index == compiled->method_count && index < MAX_METHODS) {
		compiled->methods[compiled->method_count++] = look_up(compiled->env, id);
		if (index > 0)
			report_inlining(compiled, caller, index);
	}
	return index;
}

/* The line table is in no order. A method's prologue has a negative bytecode index. */
static uint32_t line_at(const struct java_method *method, int32_t bytecode_index)
{
	struct pp_jvmti_line best = { .bytecode_index = -1 };

	for (int32_t i = 0; i < method->line_count; i++)
		if (method->lines[i].bytecode_index <= PP_MAX(bytecode_index, 0) &&
		    method->lines[i].bytecode_index > best.bytecode_index)
			best = method->lines[i];
	return best.line;
}

/* The code from the last place up to `end` belongs to this one. */
static void add_place(struct java_compilation *compiled, const struct pp_jvmti_place *place,
		      uint64_t end)
{
	struct pp_scope scopes[PP_MAX_SCOPES];
	uint32_t depth = 0;

	for (int32_t i = place->depth - 1; i >= 0 && depth < PP_MAX_SCOPES; i--) {
		uint32_t method =
			index_of(compiled, place->methods[i], depth ? scopes[depth - 1].method : 0);

		if (method == MAX_METHODS)
			break;
		scopes[depth++] = (struct pp_scope){ method, line_at(&compiled->methods[method],
								     place->bytecode_indexes[i]) };
	}
	pp_scope_table_add(&compiled->table, scopes, depth, end);
}

static void add_places(struct java_compilation *compiled, const struct pp_jvmti_record *record,
		       const char *code, uint64_t size)
{
	while (record && record->kind != PP_JVMTI_INLINE_RECORD)
		record = record->next;
	for (int32_t i = 0; record && i < record->place_count; i++) {
		uint64_t end = (uintptr_t)record->places[i].pc - (uintptr_t)code;

		if (end > compiled->table.row_end && end <= size)
			add_place(compiled, &record->places[i], end);
	}
	pp_scope_table_flush(&compiled->table);
	/* A tiny method has no places, but its file is part of what it is known by. */
	if (compiled->table.last_outer_line == 0 && compiled->methods[0].line_count > 0)
		pp_code_table_put_line(&compiled->table.lines, 0, line_at(&compiled->methods[0], 0),
				       compiled->methods[0].file);
}

/* Without inlined methods, the lines say it all. */
static void put_inlines(const struct java_compilation *compiled, struct pp_code_table *inlines)
{
	if (compiled->method_count < 2 || compiled->table.rows.has_failed)
		return;
	pp_code_table_put_number(inlines, compiled->method_count);
	for (uint32_t i = 0; i < compiled->method_count; i++) {
		pp_code_table_put_text(inlines, compiled->methods[i].name);
		pp_code_table_put_text(inlines, compiled->methods[i].file);
	}
	pp_code_table_put(inlines, pp_code_table_bytes(&compiled->table.rows));
}

/* The event comes afterwards and on another thread, so the start and the compiler are unknown. */
static void report_compilation(const struct java_compilation *compiled, int32_t size,
			       uint64_t time_ns)
{
	int64_t first, last = -1;
	bool has_bytecode =
		pp_jvmti_bytecode_range(compiled->env, compiled->methods[0].id, &first, &last) == 0;

	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_COMPILATION,
		.time_ns = time_ns,
		.compilation = { .runtime = PP_RUNTIME_HOTSPOT,
				 .il_bytes = pp_known(has_bytecode ? last + 1 : PP_UNKNOWN),
				 .native_bytes = pp_known(size),
				 .name = name_bytes(&compiled->methods[0]) },
	});
}

static void destroy(struct java_compilation *compiled)
{
	for (uint32_t i = 0; i < compiled->method_count; i++) {
		free(compiled->methods[i].name);
		pp_jvmti_free(compiled->env, compiled->methods[i].file);
		pp_jvmti_free(compiled->env, compiled->methods[i].lines);
	}
	pp_code_table_free(&compiled->table.rows);
	pp_code_table_free(&compiled->table.lines);
	free(compiled);
}

void pp_hotspot_method_load(pp_jvmti *env, void *method, int32_t size, const char *code,
			    int32_t map_length, const void *map,
			    const struct pp_jvmti_record *records)
{
	PP_OWN_ALLOCATIONS;
	uint64_t time_ns = pp_now_ns();
	struct pp_code_table inlines = { 0 };

	(void)map_length, (void)map;
	if (!pp_is_active())
		return;
	struct java_compilation *compiled = malloc(sizeof(*compiled));

	if (!compiled) {
		pp_counter_add(PP_COUNT_LOST_RECORDS, 1);
		return;
	}
	memset(compiled, 0, offsetof(struct java_compilation, methods));
	compiled->env = env;
	index_of(compiled, method, 0);
	compiled->table.file = compiled->methods[0].file;
	add_places(compiled, records, code, size);
	put_inlines(compiled, &inlines);
	pp_code_describe(&(struct pp_record){
		.type = PP_RECORD_CODE_LOAD,
		.time_ns = time_ns,
		.code = { .avma = (uintptr_t)code,
			  .size = size,
			  .runtime = PP_RUNTIME_HOTSPOT,
			  .flags = PP_CODE_TIME_IS_LATE,
			  .name = name_bytes(&compiled->methods[0]),
			  .bytes = { code, size },
			  .lines = pp_code_table_bytes(&compiled->table.lines),
			  .inlines = pp_code_table_bytes(&inlines) },
	});
	if (pp_process.settings.events & PP_EVENTS_JIT)
		report_compilation(compiled, size, time_ns);
	pp_code_table_free(&inlines);
	destroy(compiled);
}
