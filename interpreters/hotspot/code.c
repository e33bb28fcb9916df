#include "interpreters/hotspot/code.h"

#include "format/text.h"
#include "interpreters/hotspot/tables.h"

enum { FREE_SEGMENT = 0xff, MAX_HOPS = 1 << 12, MAX_FRAME_WORDS = 1 << 17 };

static const struct pp_hotspot_code_heap *heap_of(const struct pp_hotspot *jvm, uint64_t avma)
{
	for (size_t i = 0; i < PP_COUNT_OF(jvm->heaps); i++) {
		if (pp_extent_holds(jvm->heaps[i].extent, avma))
			return &jvm->heaps[i];
	}
	return NULL;
}

bool pp_hotspot_is_code(const struct pp_hotspot *jvm, uint64_t avma)
{
	return heap_of(jvm, avma) != NULL;
}

/*
 * The segment map has a byte for each segment of a heap: 0 where a block begins, and else how far
 * to go back toward that. Returns the blob in the block, or 0.
 */
static uint64_t find_blob(const struct pp_hotspot_reading *reading, uint64_t avma)
{
	const struct pp_hotspot_code_heap *heap = heap_of(reading->jvm, avma);
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;

	if (!heap)
		return 0;
	uint64_t segment = (avma - heap->extent.avma) >> heap->log2_segment_size;

	for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
		uint64_t back = pp_hotspot_number(reading, heap->segmap_avma + segment, 1);
		uint64_t block = heap->extent.avma + (segment << heap->log2_segment_size);

		if (back == FREE_SEGMENT || back > segment)
			break;
		if (back == 0)
			return pp_hotspot_number(reading, block + layout->heap_block.used, 1)
				       ? block + layout->heap_block.size
				       : 0;
		segment -= back;
	}
	return 0;
}

static enum pp_blob_kind kind_of(const struct pp_hotspot_reading *reading, uint64_t blob)
{
	static const struct {
		const char *name;
		enum pp_blob_kind kind;
	} beginnings[] = {
		{ "nmethod", PP_BLOB_METHOD },
		{ "native nmethod", PP_BLOB_METHOD },
		{ "Interpreter", PP_BLOB_INTERPRETER },
		{ "I2C/C2I adapters", PP_BLOB_ADAPTER },
		{ "MethodHandles adapters", PP_BLOB_ADAPTER },
		{ "StubRoutines (continuation", PP_BLOB_CONTINUATION },
		{ "StubRoutines", PP_BLOB_ROUTINES },
		{ "DeoptimizationBlob", PP_BLOB_DEOPTIMIZER },
		{ "UncommonTrapBlob", PP_BLOB_DEOPTIMIZER },
	};
	char name[32];

	pp_vm_text(reading->memory, pp_hotspot_word(reading, blob + reading->jvm->layout.blob.name),
		   name, sizeof(name));
	for (size_t i = 0; i < PP_COUNT_OF(beginnings); i++) {
		if (pp_after(name, beginnings[i].name))
			return beginnings[i].kind;
	}
	return name[0] ? PP_BLOB_STUB : PP_BLOB_NONE;
}

/*
 * The interpreter gives back what it did not fill of its blob, so its size is final only now. JVMTI
 * describes it too, but not if the process ends before the JVM has started, as in an agent.
 */
static PP_RARE void learn_interpreter(const struct pp_hotspot_reading *reading)
{
	struct pp_hotspot *jvm = reading->jvm;
	uint64_t queue = pp_hotspot_word(reading, jvm->interpreter_field);
	uint64_t avma = pp_hotspot_word(reading, queue + jvm->layout.stub_queue.stub_buffer);
	uint64_t size = pp_hotspot_number(reading, queue + jvm->layout.stub_queue.buffer_limit, 4);

	if (jvm->interpreter_size || !size)
		return;
	jvm->interpreter_avma = avma;
	if (atomic_exchange(&jvm->interpreter_size, size) == 0)
		pp_owner_put(&reading->process->owner,
			     &(struct pp_record){
				     .type = PP_RECORD_CODE_LOAD,
				     .code = { .avma = avma,
					       .size = size,
					       .runtime = PP_RUNTIME_HOTSPOT,
					       .flags = PP_CODE_TIME_IS_LATE | PP_CODE_IS_STUB,
					       .name = pp_text_bytes("Interpreter") },
			     });
}

static struct pp_blob interpreter_at(const struct pp_hotspot *jvm, uint64_t avma)
{
	return (struct pp_blob){ .kind = pp_hotspot_is_interpreter(jvm, avma) ? PP_BLOB_INTERPRETER
									      : PP_BLOB_NONE,
				 .extent = { jvm->interpreter_avma, jvm->interpreter_size } };
}

struct pp_blob pp_blob_at(const struct pp_hotspot_reading *reading, uint64_t avma)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;

	if (pp_hotspot_is_interpreter(reading->jvm, avma))
		return interpreter_at(reading->jvm, avma);
	uint64_t start = find_blob(reading, avma);

	if (!start)
		return (struct pp_blob){ 0 };
	uint64_t words = pp_hotspot_number(reading, start + layout->blob.frame_size, 4);
	struct pp_blob blob = {
		.frame_size = words < MAX_FRAME_WORDS ? words * sizeof(uint64_t) : 0,
		.extent = { start, pp_hotspot_number(reading, start + layout->blob.size, 4) },
	};

	if (pp_extent_holds(blob.extent, avma))
		blob.kind = kind_of(reading, start);
	if (blob.kind != PP_BLOB_INTERPRETER)
		return blob;
	learn_interpreter(reading);
	return interpreter_at(reading->jvm, avma);
}

uint64_t pp_blob_code(const struct pp_hotspot_reading *reading, const struct pp_blob *blob)
{
	const struct pp_hotspot_variants *variants = &reading->jvm->variants;
	uint64_t start = blob->extent.avma;

	return variants->blob_code_begin != PP_HOTSPOT_ABSENT
		       ? pp_hotspot_word(reading, start + variants->blob_code_begin)
		       : start + pp_hotspot_number(reading, start + variants->blob_code_offset, 4);
}

struct pp_extent pp_blob_prologue(const struct pp_hotspot_reading *reading,
				  const struct pp_blob *blob)
{
	/* An int before JDK 23, of which the low half will do. It is -1 if there is no frame. */
	uint64_t size = pp_hotspot_number(
		reading, blob->extent.avma + reading->jvm->layout.blob.frame_complete_offset, 2);

	return (struct pp_extent){ pp_blob_code(reading, blob), size };
}

uint64_t pp_blob_stubs(const struct pp_hotspot_reading *reading, const struct pp_blob *blob)
{
	uint64_t start = blob->extent.avma;
	uint64_t stubs =
		start +
		pp_hotspot_number(reading, start + reading->jvm->layout.nmethod.stub_offset, 4);

	/* A native method's wrapper has none, and says so in a way that varies. */
	return stubs > pp_blob_code(reading, blob) ? stubs : start + blob->extent.size;
}

uint64_t pp_blob_original_pc(const struct pp_hotspot_reading *reading, const struct pp_blob *blob,
			     uint64_t pc, uint64_t sp)
{
	uint64_t stubs = pp_blob_stubs(reading, blob);

	if (pc < stubs)
		return pc;
	uint64_t slot = pp_hotspot_number(
		reading, blob->extent.avma + reading->jvm->layout.nmethod.orig_pc_offset, 4);
	uint64_t original = slot < blob->frame_size ? pp_hotspot_word(reading, sp + slot) : 0;

	return original > blob->extent.avma && original <= stubs ? original : pc;
}
