/*
 * Mono, through its profiler API, which may be used before the runtime starts. The declarations are
 * those of that API's stable binary interface.
 * Context: the constructor, and the program's threads.
 */
#include <dlfcn.h>
#include <string.h>

#include "format/code_tables/code_table.h"
#include "format/text.h"
#include "preload/host/libc/interpose.h"
#include "preload/host/libc/own_allocations.h"
#include "preload/host/requests/code.h"
#include "preload/signal_safe/base/clock.h"
#include "preload/signal_safe/base/loader.h"
#include "preload/signal_safe/state/component.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/record_queue.h"
#include "preload/signal_safe/state/runtimes.h"

struct mono_debug_info {
	const void *code_start;
	uint32_t code_size, prologue_end, epilogue_begin;
	const void *wrapper_address;
	uint32_t place_count;
	struct {
		uint32_t il_offset, native_offset;
	} * places;
};

struct mono_source_location {
	char *file;
	uint32_t line;
};

static void *(*mono_profiler_create)(void *profiler);
static void (*mono_profiler_set_jit_begin_callback)(void *handle, void (*)(void *, void *));
static void (*mono_profiler_set_jit_done_callback)(void *handle, void (*)(void *, void *, void *));
static void (*mono_profiler_set_jit_code_buffer_callback)(void *handle,
							  void (*)(void *, const void *, uint64_t,
								   int, const void *));
static void (*mono_profiler_set_gc_event_callback)(void *handle,
						   void (*)(void *, int, uint32_t, int));
static int (*mini_parse_debug_option)(const char *option);
static void *(*mono_jit_info_get_code_start)(void *info);
static int (*mono_jit_info_get_code_size)(void *info);
static void *(*mono_jit_info_get_method)(void *info);
static char *(*mono_method_full_name)(void *method, int with_signature);
static void *(*mono_method_get_class)(void *method);
static void *(*mono_class_get_image)(void *class);
static const char *(*mono_image_get_name)(void *image);
static uint32_t (*mono_method_get_flags)(void *method, uint32_t *implementation_flags_ret);
static void *(*mono_method_get_header)(void *method);
static const void *(*mono_method_header_get_code)(void *header, uint32_t *size_ret,
						  uint32_t *stack_ret);
static void (*mono_metadata_free_mh)(void *header);
static void *(*mono_domain_get)(void);
static int (*mono_debug_enabled)(void);
static void *(*mono_debug_lookup_method)(void *method);
static struct mono_debug_info *(*mono_debug_find_method)(void *method, void *domain);
static void (*mono_debug_free_method_jit_info)(struct mono_debug_info *info);
static struct mono_source_location *(*mono_debug_method_lookup_location)(void *source,
									 int il_offset);
static void (*mono_debug_free_source_location)(struct mono_source_location *location);
static void (*mono_free)(void *memory);

enum { NESTING = 4 };

/* Compilations nest, as when a class constructor must run. These are the latest to begin. */
static __thread struct {
	void *method;
	uint64_t start_ns;
} begun[NESTING];

static void jit_begin(void *profiler, void *method)
{
	(void)profiler;
	memmove(begun + 1, begun, sizeof(begun) - sizeof(*begun));
	begun[0].method = method;
	begun[0].start_ns = pp_now_ns();
}

/* 0 if it is not known. */
static uint64_t take_start_ns(void *method)
{
	for (size_t i = 0; i < NESTING; i++) {
		uint64_t start_ns = begun[i].start_ns;

		if (begun[i].method != method)
			continue;
		memmove(begun + i, begun + i + 1, (NESTING - 1 - i) * sizeof(*begun));
		begun[NESTING - 1].method = NULL;
		return start_ns;
	}
	return 0;
}

/* Mono has lines only under --debug. */
static void put_lines(void *method, struct pp_code_table *lines)
{
	void *source = mono_debug_enabled() ? mono_debug_lookup_method(method) : NULL;
	struct mono_debug_info *info =
		source ? mono_debug_find_method(method, mono_domain_get()) : NULL;
	uint32_t last_offset = 0, last_line = 0;

	if (!info)
		return;
	for (uint32_t i = 0; i < info->place_count; i++) {
		uint32_t offset = info->places[i].native_offset;
		struct mono_source_location *location =
			mono_debug_method_lookup_location(source, (int)info->places[i].il_offset);

		if (!location)
			continue;
		if (offset >= last_offset && location->line != last_line) {
			pp_code_table_put_line(lines, offset, location->line, location->file);
			last_offset = offset;
			last_line = location->line;
		}
		mono_debug_free_source_location(location);
	}
	mono_debug_free_method_jit_info(info);
}

static int64_t il_size(void *method)
{
	enum { PINVOKE = 0x2000, NOT_IL = 0x1003 };
	uint32_t implementation = 0, size = 0;

	if ((mono_method_get_flags(method, &implementation) & PINVOKE) || (implementation & NOT_IL))
		return PP_UNKNOWN;
	void *header = mono_method_get_header(method);

	if (!header)
		return PP_UNKNOWN;
	mono_method_header_get_code(header, &size, NULL);
	mono_metadata_free_mh(header);
	return size;
}

static void report_compilation(void *method, const struct pp_record *load, uint64_t start_ns)
{
	const char *module =
		mono_image_get_name(mono_class_get_image(mono_method_get_class(method)));

	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_COMPILATION,
		.time_ns = load->time_ns,
		.compilation = { .runtime = PP_RUNTIME_MONO,
				 .start_ns = start_ns,
				 .tid = pp_sys(gettid),
				 .compiled_in = PP_COMPILED_FOREGROUND,
				 .il_bytes = pp_known(il_size(method)),
				 .native_bytes = pp_known((int64_t)load->code.size),
				 .name = load->code.name,
				 .module = pp_text_bytes(module ?: "") },
	});
}

static struct pp_record load_of(const void *code, uint64_t size, const char *name)
{
	return (struct pp_record){
		.type = PP_RECORD_CODE_LOAD,
		.time_ns = pp_now_ns(),
		.code = { .avma = (uintptr_t)code,
			  .size = size,
			  .runtime = PP_RUNTIME_MONO,
			  .name = pp_text_bytes(name),
			  .bytes = { code, size } },
	};
}

static void jit_done(void *profiler, void *asked, void *info)
{
	PP_OWN_ALLOCATIONS;
	// A shared generic method is announced as what was asked for, and then again as itself.
	static __thread void *echo;
	void *method = mono_jit_info_get_method(info), *code = mono_jit_info_get_code_start(info);
	bool is_echo = asked == echo;

	(void)profiler;
	echo = asked != method ? method : NULL;
	if (is_echo || !pp_is_active())
		return;
	uint64_t start_ns = take_start_ns(asked);
	struct pp_record load = load_of(code, mono_jit_info_get_code_size(info), "");
	struct pp_code_table lines = { 0 };
	struct pp_loaded_object object;
	bool is_precompiled = pp_loader_find((uintptr_t)code, &object);
	char *name = mono_method_full_name(method, true);

	put_lines(method, &lines);
	load.code.name = pp_text_bytes(name ?: "");
	load.code.lines = pp_code_table_bytes(&lines);
	// Precompiled methods may call each other before Mono has looked at them.
	load.code.flags = is_precompiled ? PP_CODE_TIME_IS_LATE : 0;
	pp_code_describe(&load);
	if (!is_precompiled && (pp_process.settings.events & PP_EVENTS_JIT))
		report_compilation(method, &load, start_ns);
	pp_code_table_free(&lines);
	mono_free(name);
}

static void code_buffer(void *profiler, const void *code, uint64_t size, int kind, const void *data)
{
	enum { METHOD = 0, SPECIFIC_TRAMPOLINE = 5 };
	static const char *const names[] = {
		[1] = "method trampoline",   [2] = "unbox trampoline", [3] = "interface trampoline",
		[4] = "generics trampoline", [5] = "trampoline",       [6] = "helper",
		[7] = "monitor helper",	     [8] = "delegate invoker", [9] = "exception helper",
	};
	char name[128];

	(void)profiler;
	if (kind == METHOD || size == 0)
		return;
	pp_format(name, sizeof(name), "[%s%s%s]",
		  (unsigned)kind < PP_COUNT_OF(names) ? names[kind] : "stub",
		  kind == SPECIFIC_TRAMPOLINE && data ? " " : "",
		  kind == SPECIFIC_TRAMPOLINE && data ? (const char *)data : "");
	struct pp_record load = load_of(code, size, name);

	load.code.flags = PP_CODE_IS_STUB;
	pp_code_describe(&load);
}

enum { NURSERY, MAJOR, GENERATIONS };

/* Mono holds its collector's lock around all of these events. */
static struct {
	uint64_t pause_start_ns, stopped_ns;
	uint64_t start_ns[GENERATIONS]; /* 0 unless under way */
} collector;

static void report_collection(uint32_t generation)
{
	enum pp_collection_type type = PP_COLLECTION_BLOCKING;

	if (collector.start_ns[generation] < collector.pause_start_ns)
		type = PP_COLLECTION_BACKGROUND;
	else if (collector.start_ns[MAJOR] && collector.start_ns[MAJOR] < collector.pause_start_ns)
		type = PP_COLLECTION_FOREGROUND;
	pp_queue_put(&(struct pp_record){
		.type = PP_RECORD_COLLECTION,
		.collection = { .runtime = PP_RUNTIME_MONO,
				.start_ns = collector.start_ns[generation],
				.tid = pp_sys(gettid),
				.type = type,
				.generation = pp_known(generation) },
	});
}

/* Other threads may be stopped anywhere, so this takes no lock. */
static void gc_event(void *profiler, int event, uint32_t generation, int is_serial)
{
	enum { START = 0, END = 5, STOPPING = 6, STOPPED = 7, RESTARTED = 9 };

	(void)profiler, (void)is_serial;
	if (!pp_is_active())
		return;
	if (event == STOPPING) {
		collector.pause_start_ns = pp_now_ns();
	} else if (event == STOPPED) {
		collector.stopped_ns = pp_now_ns();
	} else if (event == START && generation < GENERATIONS) {
		collector.start_ns[generation] = pp_now_ns();
	} else if (event == END && generation < GENERATIONS && collector.start_ns[generation]) {
		report_collection(generation);
		collector.start_ns[generation] = 0;
	} else if (event == RESTARTED) {
		pp_queue_put(&(struct pp_record){
			.type = PP_RECORD_PAUSE,
			.pause = { .runtime = PP_RUNTIME_MONO,
				   .start_ns = collector.pause_start_ns,
				   .tid = pp_sys(gettid),
				   .stopped_ns = collector.stopped_ns },
		});
	}
}

PP_IMPORT(dlerror);
PP_IMPORT(dlopen);

/* False if one is missing, as before Mono 5.6. */
static bool find_functions(void *library)
{
#define FIND(name) ((name) = dlsym(library, #name))
	return FIND(mono_profiler_create) && FIND(mono_profiler_set_jit_begin_callback) &&
	       FIND(mono_profiler_set_jit_done_callback) &&
	       FIND(mono_profiler_set_jit_code_buffer_callback) &&
	       FIND(mono_profiler_set_gc_event_callback) && FIND(mono_jit_info_get_code_start) &&
	       FIND(mono_jit_info_get_code_size) && FIND(mono_jit_info_get_method) &&
	       FIND(mono_method_full_name) && FIND(mono_method_get_class) &&
	       FIND(mono_class_get_image) && FIND(mono_image_get_name) &&
	       FIND(mono_method_get_flags) && FIND(mono_method_get_header) &&
	       FIND(mono_method_header_get_code) && FIND(mono_metadata_free_mh) &&
	       FIND(mono_domain_get) && FIND(mono_debug_enabled) &&
	       FIND(mono_debug_lookup_method) && FIND(mono_debug_find_method) &&
	       FIND(mono_debug_free_method_jit_info) && FIND(mono_debug_method_lookup_location) &&
	       FIND(mono_debug_free_source_location) && FIND(mono_free) &&
	       FIND(mini_parse_debug_option);
#undef FIND
}

static void ask(void *library)
{
	static atomic_bool has_asked;

	if (!pp_runtime_is_wanted(PP_RUNTIME_MONO) || atomic_exchange(&has_asked, true))
		return;
	if (!find_functions(library)) {
		PP_REAL(dlerror)();
		pp_note("This Mono lacks a part of the profiler API that preprof knows, so it was "
			"left alone and its methods have no names",
			0);
		return;
	}
	void *handle = mono_profiler_create(NULL);

	mini_parse_debug_option("disable_omit_fp");
	mono_profiler_set_jit_begin_callback(handle, jit_begin);
	mono_profiler_set_jit_done_callback(handle, jit_done);
	mono_profiler_set_jit_code_buffer_callback(handle, code_buffer);
	if (pp_process.settings.events & PP_EVENTS_COLLECTIONS)
		mono_profiler_set_gc_event_callback(handle, gc_event);
	pp_runtime_announce(PP_RUNTIME_MONO, true, "");
}

/* A program that loads Mono with dlopen has to look up one of these to start it. */
static void *symbol_found(const char *name, void *address)
{
	struct pp_loaded_object object;

	if ((pp_after(name, "mono_jit_init") || strcmp(name, "mono_main") == 0) &&
	    pp_loader_find((uintptr_t)address, &object)) {
		// The handle is kept, so that the functions that it gave stay loaded.
		void *library = PP_REAL(dlopen)(object.name, RTLD_LAZY | RTLD_NOLOAD);

		if (library)
			ask(library);
	}
	return address;
}

extern char mono_jit_init __attribute__((weak));

static void started(void)
{
	if (&mono_jit_init && PP_HAS_REAL(dlopen))
		ask(RTLD_DEFAULT);
}

const struct pp_component pp_component_mono = { .started = started, .symbol_found = symbol_found };
