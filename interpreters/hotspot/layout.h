/*
 * Where a HotSpot JVM keeps what its reader needs. All of it comes from the JVM's own tables, so
 * there is no list by version. Context: async-signal-safe.
 */
#ifndef PP_INTERPRETERS_HOTSPOT_LAYOUT_H
#define PP_INTERPRETERS_HOTSPOT_LAYOUT_H

#include "interpreters/base/reader.h"

/* Widen this once scripts/check-versions passes. JDK 8's JVM has its own version, which is 25. */
enum { PP_HOTSPOT_FIRST_KNOWN = 8, PP_HOTSPOT_LAST_KNOWN = 25 };

enum { PP_HOTSPOT_ABSENT = UINT16_MAX };

/* Offsets of fields, and sizes of types, that every version has. Names are HotSpot's. */
struct pp_hotspot_layout {
	struct {
		uint16_t memory, segmap, log2_segment_size, low_boundary, high_boundary;
	} heap;
	struct {
		uint16_t size, used;
	} heap_block;
	struct {
		uint16_t stub_buffer, buffer_limit;
	} stub_queue;
	struct {
		uint16_t name, size, frame_size, frame_complete_offset;
	} blob;
	struct {
		uint16_t method, stub_offset, orig_pc_offset, osr_entry_point;
	} nmethod;
	struct {
		uint16_t const_method;
	} method;
	struct {
		uint16_t size, constants, flags, code_size, name_index;
	} const_method;
	struct {
		uint16_t size, holder, length;
	} pool;
	struct {
		uint16_t name, constants;
	} klass;
	struct {
		uint16_t length, body;
	} symbol;
	struct {
		uint16_t anchor, stack_base, stack_size;
	} thread;
	struct {
		uint16_t sp, pc, fp;
	} anchor;
};

/* Those that only some versions have. The others are PP_HOTSPOT_ABSENT. */
struct pp_hotspot_variants {
	uint16_t blob_code_begin, blob_code_offset;
	uint16_t pool_source_file, klass_source_file;
	uint16_t array_length, array_data;
	uint16_t list_length, list_threads, next_thread;
};

struct pp_hotspot_code_heap {
	struct pp_extent extent; /* as reserved */
	uint64_t segmap_avma;
	uint32_t log2_segment_size;
};

/* Filled in by frozen.c when it first meets a virtual thread. */
struct pp_hotspot_frozen_layout {
	uint64_t oop_base, klass_base, z_bad_mask_avma, z_shift_avma;
	uint64_t chunk_klass;
	uint16_t tail, parent, size, sp, bottom, argsize, stack;
	uint8_t oop_shift, klass_shift;
	bool has_narrow_oops, has_narrow_klasses, has_compact_headers;
};

enum pp_hotspot_state { PP_HOTSPOT_STARTING, PP_HOTSPOT_READY, PP_HOTSPOT_UNKNOWN };

/* The `facts` of a struct pp_interpreter. Threads that fill in a part at once write the same. */
struct pp_hotspot {
	_Atomic uint8_t state; /* enum pp_hotspot_state */
	_Atomic uint8_t failed_searches, frozen_failures;
	_Atomic bool has_frozen_layout;
	uint8_t jdk;			     /* the major version */
	_Atomic uint16_t cont_entry_offset;  /* in a JavaThread; 0 until it is needed */
	struct pp_extent continuation_stubs; /* set before that */
	struct pp_hotspot_layout layout;
	struct pp_hotspot_variants variants;
	struct pp_hotspot_code_heap heaps[4];
	uint64_t call_stub_return_avma;			     /* where Java returns to C++ */
	_Atomic uint64_t interpreter_avma, interpreter_size; /* 0 until a frame is seen there */
	/* Addresses of static fields. */
	_Atomic uint64_t call_stub_return_field;
	uint64_t interpreter_field, threads_field;
	struct pp_hotspot_frozen_layout frozen;
};

PP_DEFINE_FACTS(pp_hotspot)

/* A JVM, and the memory that it is read through. */
struct pp_hotspot_reading {
	struct pp_hotspot *jvm;
	struct pp_memory *memory;
	uint64_t object_avma; /* of libjvm.so */
	struct pp_interpreted_process *process;
};

enum pp_identity pp_hotspot_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter);

static inline struct pp_hotspot_reading pp_hotspot_reading_of(struct pp_interpreter *interpreter,
							      struct pp_memory *memory)
{
	return (struct pp_hotspot_reading){ pp_hotspot_of(interpreter), memory,
					    interpreter->object.avma, interpreter->process };
}

/*
 * libjvm.so is identified before its tables can be read, so this reads them, once the JVM can run
 * Java. False until then, and for a version that is left alone.
 */
bool pp_hotspot_prepare(const struct pp_hotspot_reading *reading);

static inline bool pp_hotspot_is_ready(const struct pp_hotspot_reading *reading)
{
	return reading->jvm->state == PP_HOTSPOT_READY;
}

/* A number of `size` bytes that is aligned to them, or 0 if it cannot be read. */
static inline uint64_t pp_hotspot_number(const struct pp_hotspot_reading *reading, uint64_t avma,
					 unsigned size)
{
	uint64_t word = pp_word_at(reading->memory, avma & ~UINT64_C(7)) >> 8 * (avma & 7);

	return word & (UINT64_MAX >> (64 - 8 * size));
}

static inline uint64_t pp_hotspot_word(const struct pp_hotspot_reading *reading, uint64_t avma)
{
	return pp_word_at(reading->memory, avma);
}

#endif
