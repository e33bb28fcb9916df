#include "tests/unit/support/made_jvm.h"

#include <glib.h>
#include <string.h>

#include "interpreters/hotspot/frames.h"
#include "interpreters/hotspot/layout.h"
#include "interpreters/hotspot/step.h"
#include "tests/unit/support/woven_stack.h"

enum { BLOCK_BITS = 8, BLOB_OFFSET = 8, CODE_OFFSET = 0x40, BLOBS = 6 };
enum { SEGMAP = PP_JVM_BASE + 0x600, NAMES = PP_JVM_BASE + 0x640, DATA = PP_JVM_BASE + 0x800 };

static uint8_t memory[PP_JVM_END - PP_JVM_BASE];
static const struct pp_target target = { .stack = { memory, PP_JVM_BASE, sizeof(memory) } };
static struct pp_interpreter interpreter;

struct made_blob {
	uint64_t is_used, name, osr_entry_point;
	uint32_t size, frame_words, frame_complete, code_offset, stub_offset, orig_pc_offset;
};

#define IN_BLOB(field) (offsetof(struct made_blob, field) - BLOB_OFFSET)

void pp_made_jvm_put(uint64_t avma, const void *bytes, size_t size)
{
	memcpy(memory + (avma - PP_JVM_BASE), bytes, size);
}

static void put_blob(unsigned index, const char *name, uint32_t frame_bytes)
{
	const uint32_t code_offset = CODE_OFFSET - BLOB_OFFSET;
	struct made_blob blob = { .is_used = true,
				  .name = NAMES + 32 * index,
				  .size = code_offset + PP_JVM_CODE_BYTES,
				  .frame_words = frame_bytes / 8,
				  .frame_complete = 12,
				  .code_offset = code_offset,
				  .stub_offset = code_offset + PP_JVM_CODE_BYTES - 32 };

	pp_made_jvm_put(PP_JVM_BASE + (index << BLOCK_BITS), &blob, sizeof(blob));
	pp_made_jvm_put(blob.name, name, strlen(name));
	memset(memory + (index << BLOCK_BITS) + CODE_OFFSET, 0xf4, PP_JVM_CODE_BYTES);
}

void pp_made_jvm_reset(void)
{
	struct pp_hotspot *jvm = pp_hotspot_of(&interpreter);

	memset(memory, 0, sizeof(memory));
	interpreter = (struct pp_interpreter){ .process = pp_made_interpreted_process() };
	put_blob(0, "nmethod", 48);
	put_blob(1, "nmethod", 32);
	put_blob(2, "Interpreter", 0);
	put_blob(3, "I2C/C2I adapters", 0);
	put_blob(4, "StubRoutines (1)", 0);
	put_blob(5, "StubRoutines (continuation", 0);
	jvm->layout = (struct pp_hotspot_layout){
		.heap_block.size = BLOB_OFFSET,
		.blob = { IN_BLOB(name), IN_BLOB(size), IN_BLOB(frame_words),
			  IN_BLOB(frame_complete) },
		.nmethod = { 0, IN_BLOB(stub_offset), IN_BLOB(orig_pc_offset),
			     IN_BLOB(osr_entry_point) },
		.const_method = { .size = 16, .flags = 8, .code_size = 8, .name_index = 8 },
		.pool = { .length = 16 },
		.symbol = { .length = 8, .body = 8 },
		.thread = { .stack_base = 8, .stack_size = 16 },
		.anchor = { 0, 8, 16 },
	};
	jvm->variants = (struct pp_hotspot_variants){ .blob_code_begin = PP_HOTSPOT_ABSENT,
						      .blob_code_offset = IN_BLOB(code_offset),
						      .list_length = 8 };
	jvm->heaps[0] = (struct pp_hotspot_code_heap){ { PP_JVM_BASE, BLOBS << BLOCK_BITS },
						       SEGMAP,
						       BLOCK_BITS };
	jvm->interpreter_avma = PP_JVM_INTERPRETER;
	jvm->interpreter_size = PP_JVM_CODE_BYTES;
	jvm->threads_field = DATA;
	jvm->frozen = (struct pp_hotspot_frozen_layout){
		.chunk_klass = DATA, .parent = 16, .size = 24, .sp = 32, .bottom = 24
	};
	jvm->has_frozen_layout = true;
	jvm->jdk = 21;
	jvm->state = PP_HOTSPOT_READY;
}

struct pp_hotspot_reading pp_made_jvm_reading(void)
{
	static struct pp_memory reader = { .target = &target };

	return pp_hotspot_reading_of(&interpreter, &reader);
}

static enum pp_step step(struct pp_walker *walker, struct pp_unwind_frame *frame,
			 struct pp_unwind_frame *caller_ret)
{
	enum pp_step made = pp_hotspot_step(&interpreter, walker, frame, caller_ret);

	return made == PP_STEP_DECLINED ? pp_walker_stop(walker, PP_STOP_NO_RULE) : made;
}

static bool view_all(void *context, uint64_t avma, struct pp_view *view_ret)
{
	(void)context, (void)avma;
	*view_ret = target.stack;
	return true;
}

static bool find_no_object(void *context, uint64_t avma, struct pp_object *object_ret)
{
	(void)context, (void)avma, (void)object_ret;
	return false;
}

void pp_made_jvm_unwind(const struct pp_regs *regs, struct pp_walk *walk)
{
	static struct pp_unwinder unwinder = { .runtime_step = step };
	struct pp_target with_code = target;

	/* Code that lay in the stack's view would not be taken for code. */
	with_code.stack = (struct pp_view){ memory + (PP_JVM_STACK - PP_JVM_BASE), PP_JVM_STACK,
					    PP_JVM_END - PP_JVM_STACK };
	with_code.view = view_all;
	with_code.find_object = find_no_object;
	pp_unwind(&unwinder, &with_code, regs, walk);
}

/* A byte stands for a small number, or for an address of code, of data or on the stack. */
static uint64_t take_word(struct pp_cursor *cursor)
{
	uint64_t byte = pp_cursor_u8(cursor), low = byte % 64;

	switch (byte / 64) {
	case 0:
		return low;
	case 1:
		return PP_JVM_METHOD + (low % BLOBS << BLOCK_BITS) + low / BLOBS * 5;
	case 2:
		return DATA + low * sizeof(uint64_t);
	default:
		return PP_JVM_STACK + low * sizeof(uint64_t);
	}
}

unsigned pp_made_jvm_read_garbage(struct pp_bytes input)
{
	enum { WORDS = 72, CODE_BYTES = 60 };
	static uint64_t buffer[PP_STACK_MAX_FRAMES];
	struct pp_cursor cursor = pp_cursor_over(input.data, input.size);
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());
	struct pp_regs regs = { 0 };

	pp_made_jvm_reset();
	pp_hotspot_of(&interpreter)->cont_entry_offset = pp_cursor_u8(&cursor) & 0x38;
	pp_hotspot_of(&interpreter)->continuation_stubs =
		(struct pp_extent){ PP_JVM_BASE + (5 << BLOCK_BITS), 1 << BLOCK_BITS };
	for (unsigned reg = 0; reg < PP_REG_COUNT; reg++)
		pp_regs_set(&regs, reg, take_word(&cursor));
	for (uint64_t i = 0; i < WORDS; i++) {
		pp_made_jvm_put(PP_JVM_STACK + 8 * i, &(uint64_t){ take_word(&cursor) }, 8);
		pp_made_jvm_put(DATA + 8 * i, &(uint64_t){ take_word(&cursor) }, 8);
	}
	for (uint64_t i = 0; i < (uint64_t)BLOBS * CODE_BYTES; i++)
		pp_made_jvm_put(PP_JVM_METHOD + (i % BLOBS << BLOCK_BITS) + i / BLOBS,
				&(uint8_t){ pp_cursor_u8(&cursor) }, 1);
	pp_made_jvm_unwind(&regs, walk);
	struct pp_annotation annotation = { .regs = &regs,
					    .walk = walk,
					    .memory.target = &target,
					    .buffer = buffer,
					    .input = walk->frames,
					    .input_end = walk->frames + walk->depth };
	uint32_t left = walk->depth;

	pp_hotspot_read(&interpreter, &annotation);
	for (uint32_t i = 1; i < walk->depth; i++)
		g_assert(pp_walk_sp(walk, i) <= pp_walk_sp(walk, i - 1));
	for (const uint64_t *frame = annotation.input_end; frame-- > annotation.input;) {
		uint32_t id = pp_interpreted_id(*frame);

		left -= left > 0 && *frame == walk->frames[left - 1];
		g_assert(id == 0 || pp_made_function(id).runtime == PP_RUNTIME_HOTSPOT);
	}
	g_assert(left == 0 || annotation.has_overflowed);
	return annotation.input_end - annotation.input - 1;
}
