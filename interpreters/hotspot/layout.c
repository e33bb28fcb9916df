#include "interpreters/hotspot/layout.h"

#include <string.h>

#include "format/text.h"
#include "interpreters/hotspot/tables.h"

/* A sample in the constructors of libjvm.so finds its tables unfinished. */
enum { MAX_FAILED_SEARCHES = 64 };

struct hotspot_answers {
	struct pp_hotspot_layout layout;
	struct pp_hotspot_variants variants;
	uint64_t heap_field, heaps_field, interpreter_field, threads_field;
};

#define QUERY(member, type, field) PP_VM_QUERY(struct hotspot_answers, member, type, field)

/* A member has several rows where a field has moved or has been renamed. */
static const struct pp_vm_query queries[] = {
	QUERY(heap_field, "CodeCache", "_heap"),
	QUERY(heaps_field, "CodeCache", "_heaps"),
	QUERY(interpreter_field, "AbstractInterpreter", "_code"),
	QUERY(threads_field, "Threads", "_thread_list"),
	QUERY(threads_field, "ThreadsSMRSupport", "_java_thread_list"),
	QUERY(layout.heap.memory, "CodeHeap", "_memory"),
	QUERY(layout.heap.segmap, "CodeHeap", "_segmap"),
	QUERY(layout.heap.log2_segment_size, "CodeHeap", "_log2_segment_size"),
	QUERY(layout.heap.low_boundary, "VirtualSpace", "_low_boundary"),
	QUERY(layout.heap.high_boundary, "VirtualSpace", "_high_boundary"),
	QUERY(layout.heap_block.size, "HeapBlock", NULL),
	QUERY(layout.heap_block.used, "HeapBlock::Header", "_used"),
	QUERY(layout.stub_queue.stub_buffer, "StubQueue", "_stub_buffer"),
	QUERY(layout.stub_queue.buffer_limit, "StubQueue", "_buffer_limit"),
	QUERY(layout.blob.name, "CodeBlob", "_name"),
	QUERY(layout.blob.size, "CodeBlob", "_size"),
	QUERY(layout.blob.frame_size, "CodeBlob", "_frame_size"),
	QUERY(layout.blob.frame_complete_offset, "CodeBlob", "_frame_complete_offset"),
	QUERY(layout.nmethod.method, "nmethod", "_method"),
	QUERY(layout.nmethod.method, "CompiledMethod", "_method"),
	QUERY(layout.nmethod.stub_offset, "nmethod", "_stub_offset"),
	QUERY(layout.nmethod.orig_pc_offset, "nmethod", "_orig_pc_offset"),
	QUERY(layout.nmethod.osr_entry_point, "nmethod", "_osr_entry_point"),
	QUERY(layout.method.const_method, "Method", "_constMethod"),
	QUERY(layout.const_method.size, "ConstMethod", NULL),
	QUERY(layout.const_method.constants, "ConstMethod", "_constants"),
	QUERY(layout.const_method.flags, "ConstMethod", "_flags"),
	QUERY(layout.const_method.flags, "ConstMethod", "_flags._flags"),
	QUERY(layout.const_method.code_size, "ConstMethod", "_code_size"),
	QUERY(layout.const_method.name_index, "ConstMethod", "_name_index"),
	QUERY(layout.pool.size, "ConstantPool", NULL),
	QUERY(layout.pool.holder, "ConstantPool", "_pool_holder"),
	QUERY(layout.pool.length, "ConstantPool", "_length"),
	QUERY(layout.klass.name, "Klass", "_name"),
	QUERY(layout.klass.constants, "InstanceKlass", "_constants"),
	QUERY(layout.symbol.length, "Symbol", "_length"),
	QUERY(layout.symbol.body, "Symbol", "_body"),
	QUERY(layout.thread.anchor, "JavaThread", "_anchor"),
	QUERY(layout.thread.stack_base, "JavaThread", "_stack_base"),
	QUERY(layout.thread.stack_base, "Thread", "_stack_base"),
	QUERY(layout.thread.stack_size, "JavaThread", "_stack_size"),
	QUERY(layout.thread.stack_size, "Thread", "_stack_size"),
	QUERY(layout.anchor.sp, "JavaFrameAnchor", "_last_Java_sp"),
	QUERY(layout.anchor.pc, "JavaFrameAnchor", "_last_Java_pc"),
	QUERY(layout.anchor.fp, "JavaFrameAnchor", "_last_Java_fp"),
	QUERY(variants.blob_code_begin, "CodeBlob", "_code_begin"),
	QUERY(variants.blob_code_offset, "CodeBlob", "_code_offset"),
	QUERY(variants.pool_source_file, "ConstantPool", "_source_file_name_index"),
	QUERY(variants.klass_source_file, "InstanceKlass", "_source_file_name_index"),
	QUERY(variants.array_length, "GenericGrowableArray", "_len"),
	QUERY(variants.array_length, "GrowableArrayBase", "_len"),
	QUERY(variants.array_data, "GrowableArray<int>", "_data"),
	QUERY(variants.list_length, "ThreadsList", "_length"),
	QUERY(variants.list_threads, "ThreadsList", "_threads"),
	QUERY(variants.next_thread, "JavaThread", "_next"),
};

/* The version is announced by host/runtimes/, which can ask the JVM for it. */
enum pp_identity pp_hotspot_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter)
{
	(void)elf, (void)interpreter;
	return PP_IS_READABLE;
}

static bool is_complete(const struct hotspot_answers *answers)
{
	uint16_t members[sizeof(answers->layout) / sizeof(uint16_t)];

	memcpy(members, &answers->layout, sizeof(members));
	for (size_t i = 0; i < PP_COUNT_OF(members); i++) {
		if (members[i] == PP_HOTSPOT_ABSENT)
			return false;
	}
	return answers->interpreter_field && (answers->heap_field || answers->heaps_field) &&
	       answers->variants.blob_code_begin != answers->variants.blob_code_offset;
}

static struct pp_hotspot_code_heap read_heap(const struct pp_hotspot_reading *reading,
					     uint64_t heap)
{
	const struct pp_hotspot_layout *layout = &reading->jvm->layout;
	uint64_t memory = heap + layout->heap.memory;
	uint64_t low = pp_hotspot_word(reading, memory + layout->heap.low_boundary);

	return (struct pp_hotspot_code_heap){
		{ low, pp_hotspot_word(reading, memory + layout->heap.high_boundary) - low },
		pp_hotspot_word(reading, heap + layout->heap.segmap + layout->heap.low_boundary),
		pp_hotspot_number(reading, heap + layout->heap.log2_segment_size, 4) % 64,
	};
}

/* JDK 8 has one heap, and later ones a GrowableArray of them. */
static void read_heaps(const struct pp_hotspot_reading *reading,
		       const struct hotspot_answers *answers)
{
	struct pp_hotspot *jvm = reading->jvm;
	uint64_t heaps = answers->heap_field, count = 1;

	if (answers->heaps_field) {
		uint64_t array = pp_hotspot_word(reading, answers->heaps_field);

		heaps = pp_hotspot_word(reading, array + jvm->variants.array_data);
		count = pp_hotspot_number(reading, array + jvm->variants.array_length, 4);
	}
	for (size_t i = 0; i < count && i < PP_COUNT_OF(jvm->heaps); i++)
		jvm->heaps[i] =
			read_heap(reading, pp_hotspot_word(reading, heaps + i * sizeof(uint64_t)));
}

static bool read_tables(const struct pp_hotspot_reading *reading, const struct pp_elf *elf)
{
	struct pp_hotspot *jvm = reading->jvm;
	struct hotspot_answers answers = { 0 };
	char release[16];
	const char *digits = release;

	pp_vm_release(elf, release, sizeof(release));
	uint64_t major = pp_take_number(&digits, 10);
	bool is_named = reading->process->owner.settings->runtimes != UINT32_MAX;

	memset(&answers.layout, 0xff, sizeof(answers.layout));
	memset(&answers.variants, 0xff, sizeof(answers.variants));
	pp_vm_ask(elf, queries, PP_COUNT_OF(queries), &answers);
	if (!is_complete(&answers) ||
	    (!is_named && (major < PP_HOTSPOT_FIRST_KNOWN || major > PP_HOTSPOT_LAST_KNOWN)))
		return false;
	jvm->jdk = answers.heaps_field ? major : 8;
	jvm->layout = answers.layout;
	jvm->variants = answers.variants;
	jvm->interpreter_field = answers.interpreter_field;
	jvm->threads_field = answers.threads_field;
	jvm->call_stub_return_avma = pp_hotspot_word(reading, jvm->call_stub_return_field);
	read_heaps(reading, &answers);
	return true;
}

/* The call stub is generated after the code cache is made, and before any Java runs. */
PP_RARE bool pp_hotspot_prepare(const struct pp_hotspot_reading *reading)
{
	struct pp_hotspot *jvm = reading->jvm;
	struct pp_elf elf;

	if (jvm->state != PP_HOTSPOT_STARTING ||
	    !pp_elf_open(reading->memory, reading->object_avma, &elf))
		return pp_hotspot_is_ready(reading);
	if (!jvm->call_stub_return_field) {
		uint64_t field = pp_vm_static(&elf, "StubRoutines", "_call_stub_return_address");

		if (field)
			jvm->call_stub_return_field = field;
		else if (++jvm->failed_searches >= MAX_FAILED_SEARCHES)
			jvm->state = PP_HOTSPOT_UNKNOWN;
	}
	if (pp_hotspot_word(reading, jvm->call_stub_return_field))
		jvm->state = read_tables(reading, &elf) ? PP_HOTSPOT_READY : PP_HOTSPOT_UNKNOWN;
	if (jvm->state == PP_HOTSPOT_UNKNOWN)
		pp_owner_note(
			&reading->process->owner,
			"this JVM's tables lack what is needed to read its frames, so interpreted "
			"methods have no names and stacks may be cut");
	return pp_hotspot_is_ready(reading);
}
