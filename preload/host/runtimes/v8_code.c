#include "preload/host/runtimes/v8_code.h"

#include <errno.h>
#include <string.h>

#include "preload/host/libc/own_allocations.h"
#include "preload/host/requests/code.h"
#include "preload/host/runtimes/v8_build.h"
#include "preload/signal_safe/annotators/v8_step.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/process.h"
#include "preload/signal_safe/state/thread.h"

/* v8::JitCodeEvent, of v8-callbacks.h. */
struct v8_code_event {
	enum { CODE_ADDED, CODE_MOVED } type;
	enum { BYTE_CODE } code_type;
	uint64_t avma, size;
	uint64_t function; /* a handle, which is the address of a tagged pointer; or 0 */
	void *user_data, *wasm_source;
	union {
		struct pp_bytes name;
		uint64_t new_avma;
	};
};

/* Methods of v8::Isolate. */
void v8_set_handler(void *isolate, int options, void (*handler)(const struct v8_code_event *))
	PP_V8("_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_"
	      "12JitCodeEventEE");
void v8_builtins_range(void *isolate, uint64_t *avma_ret, size_t *size_ret)
	PP_V8("_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm");
void v8_code_range(void *isolate, uint64_t *avma_ret, size_t *size_ret)
	PP_V8("_ZN2v87Isolate12GetCodeRangeEPPvPm");

/* What V8 exports for debuggers. */
extern const int v8_context_slot PP_V8("v8dbg_off_fp_context");
extern const int v8_array_slot PP_V8("v8dbg_off_fp_bytecode_array");
extern const int v8_offset_slot PP_V8("v8dbg_off_fp_bytecode_offset");
extern const int v8_integer_shift PP_V8("v8dbg_SmiShiftSize");

enum { ENUMERATE_EXISTING = 1 };

/* While the thread's isolate lists the code that it has: where its built-in functions lie. */
static __thread struct v8_builtins {
	struct pp_v8_layout layout;
	uint64_t copy_avma;
} * listing;

static __thread void *own_isolate;

bool pp_v8_can_be_heard(void)
{
	return v8_set_handler && v8_builtins_range && v8_code_range && &v8_context_slot &&
	       &v8_array_slot && &v8_offset_slot && &v8_integer_shift && v8_integer_shift == 31;
}

/*
 * Some builds copy the built-in functions to the end of each isolate's range for JIT code, so that
 * calls are short, and run both copies. No event says so. Returns `avma` if there is no copy.
 */
static uint64_t find_copy(void *isolate, uint64_t avma, size_t size)
{
	enum { MOST_PADDING = 512 << 10 };
	struct pp_memory memory = { .target = &pp_own_memory };
	uint8_t start[256];
	uint64_t range_avma;
	size_t range_size;

	v8_code_range(isolate, &range_avma, &range_size);
	if (range_size < size + MOST_PADDING)
		return avma;
	uint64_t last = (range_avma + range_size - size) & -(uint64_t)PP_LEAST_PAGE_BYTES;

	for (uint64_t at = last; last - at < MOST_PADDING; at -= PP_LEAST_PAGE_BYTES) {
		if (pp_memory_copy(&memory, at, start, sizeof(start)) == sizeof(start) &&
		    memcmp(start, (const void *)avma, sizeof(start)) == 0)
			return at;
	}
	return avma;
}

static bool is_named(const struct v8_code_event *event, const char *name, bool is_whole)
{
	size_t length = strlen(name);

	return (is_whole ? event->name.size == length : event->name.size >= length) &&
	       memcmp(event->name.data, name, length) == 0;
}

static bool is_continuation(const struct v8_code_event *event)
{
	return is_named(event, "Builtin:InterpreterEnterAt", false) ||
	       is_named(event, "Builtin:BaselineOrInterpreterEnterAt", false) ||
	       is_named(event, "Builtin:ContinueTo", false);
}

static void add_continuation(struct pp_bytes name, uint64_t offset)
{
	struct pp_v8_layout *layout = &listing->layout;
	struct pp_record record = {
		.type = PP_RECORD_CODE_LOAD,
		.code = { .avma = layout->builtins_avma + offset - 1,
			  .size = PP_V8_CONTINUATION_SIZE,
			  .runtime = PP_RUNTIME_NODE,
			  .flags = PP_CODE_IS_STUB,
			  .name = name },
	};

	if (layout->continuation_count == PP_COUNT_OF(layout->continuation_offsets))
		return;
	layout->continuation_offsets[layout->continuation_count++] = offset;
	pp_code_describe(&record);
	record.code.avma = listing->copy_avma + offset - 1;
	if (listing->copy_avma != layout->builtins_avma)
		pp_code_describe(&record);
}

/* Returns whether it is one. Those have symbols in node's file, so they need no record. */
static bool consider_builtin(const struct v8_code_event *event)
{
	struct pp_v8_layout *layout = &listing->layout;
	uint64_t offset =
		PP_MIN(event->avma - layout->builtins_avma, event->avma - listing->copy_avma);

	if (offset >= layout->builtins_size)
		return false;
	if (is_named(event, "Builtin:InterpreterEntryTrampoline", true)) {
		layout->trampoline_offset = offset;
		layout->trampoline_size = event->size;
	} else if (is_named(event, "Builtin:BaselineOutOfLinePrologue", true)) {
		layout->prologue_offset = offset;
		layout->prologue_size = event->size;
	} else if (is_continuation(event)) {
		add_continuation(event->name, offset);
	} else if (is_named(event, "BytecodeHandler:", false)) {
		uint64_t end = layout->handlers_offset + layout->handlers_size;

		layout->handlers_offset = end ? PP_MIN(layout->handlers_offset, offset) : offset;
		layout->handlers_size = PP_MAX(end, offset + event->size) - layout->handlers_offset;
	}
	return true;
}

static struct pp_v8_bytecode_sizes bytecode_sizes(void)
{
	static __thread struct pp_v8_bytecode_sizes sizes;
	static __thread bool has_searched;

	if (!has_searched && own_isolate)
		sizes = pp_v8_find_bytecode_sizes(own_isolate);
	has_searched = true;
	return sizes;
}

static struct pp_v8_source source_of(const struct v8_code_event *event)
{
	_Atomic uint64_t page_avmas[64] = { 0 };
	struct pp_readable_pages pages = { page_avmas, PP_COUNT_OF(page_avmas) };
	const struct pp_target target = { .view = pp_view_own_memory, .context = &pages };
	const struct pp_v8_heap_layout layout = pp_v8_heap_layout();
	struct pp_v8_heap heap = { { .target = &target }, &layout };

	return pp_v8_source_read(&heap, &(struct pp_v8_code){
						.avma = event->avma,
						.size = event->size,
						.shared = pp_v8_field(&heap, event->function, 0),
						.is_bytecode = event->code_type == BYTE_CODE,
						.name = event->name,
						.bytecode_sizes = bytecode_sizes,
					});
}

/* V8 marks such a name, as in "JS:*add": with `*` for TurboFan, and `+` for Maglev. */
static bool is_optimized(const struct v8_code_event *event)
{
	const char *name = event->name.data, *colon = memchr(name, ':', event->name.size);

	return event->code_type != BYTE_CODE && colon && colon + 1 < name + event->name.size &&
	       (colon[1] == '*' || colon[1] == '+');
}

static void describe_load(const struct v8_code_event *event, struct pp_record *record)
{
	PP_OWN_ALLOCATIONS;
	int old_errno = errno;
	struct pp_v8_source source = source_of(event);
	struct pp_bytes name = pp_code_table_bytes(&source.name);

	record->code.name = name.size > 0 ? name : event->name;
	record->code.lines = pp_code_table_bytes(&source.lines);
	record->code.inlines = pp_code_table_bytes(&source.inlines);
	// For `preprof annotate`. The other tiers make far more code, in which little time is
	// spent.
	if (is_optimized(event))
		record->code.bytes = (struct pp_bytes){ (const void *)event->avma, event->size };
	pp_code_describe(record);
	pp_v8_source_free(&source);
	errno = old_errno;
}

static void hear(const struct v8_code_event *event)
{
	if ((event->type != CODE_ADDED && event->type != CODE_MOVED) || !pp_is_active())
		return;
	// While a function is being entered, its frame is at offset -1 of the bytecode.
	bool is_bytecode = event->code_type == BYTE_CODE;
	struct pp_record record = {
		.type = event->type == CODE_ADDED ? PP_RECORD_CODE_LOAD : PP_RECORD_CODE_MOVE,
		.code = { .avma = event->avma - is_bytecode,
			  .size = event->size + is_bytecode,
			  .runtime = PP_RUNTIME_NODE,
			  .flags = (is_bytecode ? PP_CODE_IS_BYTECODE : 0) |
				   (listing ? PP_CODE_TIME_IS_LATE : 0) },
	};

	if (event->type == CODE_MOVED) {
		record.code.new_avma = event->new_avma - is_bytecode;
		pp_code_describe(&record);
	} else if (event->size > 0 && !(listing && consider_builtin(event))) {
		describe_load(event, &record);
	}
}

void pp_v8_listen(void *isolate)
{
	static atomic_bool has_annotator;
	struct v8_builtins builtins = {
		.layout = { .context_slot = v8_context_slot,
			    .bytecode_array_slot = v8_array_slot,
			    .bytecode_offset_slot = v8_offset_slot,
			    .bytecode_data = pp_v8_heap_layout().bytecode_data },
	};

	v8_builtins_range(isolate, &builtins.layout.builtins_avma, &builtins.layout.builtins_size);
	uint64_t avma = builtins.layout.builtins_avma;

	builtins.copy_avma = find_copy(isolate, avma, builtins.layout.builtins_size);
	if (builtins.copy_avma != avma)
		pp_modules_announce_copy(avma, builtins.copy_avma, builtins.layout.builtins_size);
	own_isolate = isolate;
	listing = &builtins;
	v8_set_handler(isolate, ENUMERATE_EXISTING, hear);
	listing = NULL;
	if (builtins.layout.trampoline_size > 0 && !atomic_exchange(&has_annotator, true)) {
		pp_v8_annotator_enable(&builtins.layout);
		pp_v8_step_enable(&builtins.layout);
	}
	if (pp_self)
		pp_self->v8_builtins_avma = builtins.copy_avma;
}
