#include "preload/host/runtimes/v8_code.h"

#include <string.h>

#include "preload/host/requests/code.h"
#include "preload/signal_safe/annotators/v8.h"
#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/state/modules.h"
#include "preload/signal_safe/state/thread.h"

/* v8::JitCodeEvent, of v8-callbacks.h. */
struct v8_code_event {
	enum { CODE_ADDED, CODE_MOVED } type;
	enum { BYTE_CODE } code_type;
	uint64_t avma, size;
	void *script, *user_data, *wasm_source;
	union {
		struct pp_bytes name;
		uint64_t new_avma;
	};
};

#define V8(symbol) __asm__(symbol) __attribute__((weak))

/* Methods of v8::Isolate. */
void v8_set_handler(void *isolate, int options, void (*handler)(const struct v8_code_event *)) V8(
	"_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE");
void v8_builtins_range(void *isolate, uint64_t *avma_ret, size_t *size_ret)
	V8("_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm");
void v8_code_range(void *isolate, uint64_t *avma_ret, size_t *size_ret)
	V8("_ZN2v87Isolate12GetCodeRangeEPPvPm");

/* What V8 exports for debuggers. */
extern const int v8_context_slot V8("v8dbg_off_fp_context");
extern const int v8_array_slot V8("v8dbg_off_fp_bytecode_array");
extern const int v8_offset_slot V8("v8dbg_off_fp_bytecode_offset");
extern const int v8_integer_shift V8("v8dbg_SmiShiftSize");

enum { ENUMERATE_EXISTING = 1 };

/* While the thread's isolate lists the code that it has: where its built-in functions lie. */
static __thread const struct v8_builtins {
	uint64_t avma, copy_avma;
	size_t size;
} * listing;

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
	uint64_t last = (range_avma + range_size - size) & -(uint64_t)PP_PAGE_SIZE;

	for (uint64_t at = last; last - at < MOST_PADDING; at -= PP_PAGE_SIZE) {
		if (pp_memory_copy(&memory, at, start, sizeof(start)) == sizeof(start) &&
		    memcmp(start, (const void *)avma, sizeof(start)) == 0)
			return at;
	}
	return avma;
}

/* Returns whether it is one. Those have symbols in node's file, so they need no record. */
static bool consider_builtin(const struct v8_code_event *event)
{
	static const char trampoline[] = "Builtin:InterpreterEntryTrampoline";
	static atomic_bool has_trampoline;
	uint64_t offset = PP_MIN(event->avma - listing->avma, event->avma - listing->copy_avma);

	if (offset >= listing->size)
		return false;
	if (event->name.size == strlen(trampoline) &&
	    memcmp(event->name.data, trampoline, strlen(trampoline)) == 0 &&
	    !atomic_exchange(&has_trampoline, true))
		pp_v8_annotator_enable(&(struct pp_v8_layout){ v8_context_slot, v8_array_slot,
							       v8_offset_slot, listing->avma,
							       offset, event->size });
	return true;
}

static void hear(const struct v8_code_event *event)
{
	if (event->type != CODE_ADDED && event->type != CODE_MOVED)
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

	if (event->type == CODE_MOVED)
		record.code.new_avma = event->new_avma - is_bytecode;
	else if (event->size == 0 || (listing && consider_builtin(event)))
		return;
	else
		record.code.name = event->name;
	pp_code_describe(&record);
}

void pp_v8_listen(void *isolate, void *unused __attribute__((unused)))
{
	struct v8_builtins builtins;

	v8_builtins_range(isolate, &builtins.avma, &builtins.size);
	builtins.copy_avma = find_copy(isolate, builtins.avma, builtins.size);
	if (builtins.copy_avma != builtins.avma)
		pp_modules_announce_copy(builtins.avma, builtins.copy_avma, builtins.size);
	listing = &builtins;
	v8_set_handler(isolate, ENUMERATE_EXISTING, hear);
	listing = NULL;
	if (pp_self)
		pp_self->v8_builtins_avma = builtins.copy_avma;
}
