/*
 * Where a CPython has what its reader needs. Offsets are those of a 64-bit build, and each is named
 * after the field in CPython's headers. An offset of 0 is "no such field" only where that is said.
 *
 * Context: async-signal-safe.
 */
#ifndef PP_INTERPRETERS_CPYTHON_LAYOUT_H
#define PP_INTERPRETERS_CPYTHON_LAYOUT_H

#include "interpreters/base/reader.h"

struct pp_cpython_layout {
	uint8_t minor;
	uint8_t line_format; /* enum pp_line_format */
	/*
	 * A free-threaded build has a larger PyObject. These many bytes are added to the offset of
	 * each field of an object.
	 */
	uint8_t header_extra;
	uint8_t kind_shift; /* where the bit fields `kind`, `compact` and `ascii` of a str begin */
	uint8_t ascii_size, compact_size; /* of PyASCIIObject and PyCompactUnicodeObject */

	uint32_t interpreters_head;		 /* in _PyRuntimeState */
	uint32_t next_interpreter, threads_head; /* in PyInterpreterState */
	/* gc.generations: in PyInterpreterState, or for 3.8 in _PyRuntimeState; 0 until found. */
	uint32_t generations;
	struct {
		uint32_t next, thread_id;
		uint32_t native_thread_id; /* or 0 */
		uint32_t frame;		   /* frame, cframe or current_frame */
		uint32_t size;		   /* from 3.13 on */
	} thread;
	struct {
		uint8_t current_frame, previous;
	} cframe;
	struct {
		uint16_t previous, code, globals;
		uint16_t position;   /* f_lasti, prev_instr or instr_ptr */
		uint16_t owner;	     /* or 0 where no frame marks an entry from C */
		uint16_t tlbc_index; /* or 0 */
		uint16_t localsplus; /* only before 3.11 */
	} frame;
	struct {
		uint8_t argcount, firstlineno, filename, name, linetable;
		uint8_t qualname, version, code_adaptive; /* or 0 */
	} code;
	struct {
		uint8_t code, qualname; /* only before 3.11 */
	} function;
};

/* The facts of a struct pp_interpreter. */
struct pp_cpython {
	uint64_t runtime_avma;	      /* of _PyRuntime */
	struct pp_extent evaluator;   /* _PyEval_EvalFrameDefault, without its cold part */
	uint64_t code_type_avma;      /* of PyCode_Type, once a code object has been seen */
	uint32_t running_task_offset; /* in a thread state, once a task has been seen */
	struct pp_cpython_layout layout;
};

PP_DEFINE_FACTS(pp_cpython)

/* Fill in the layout of version 3.`minor`, given the `runtime_avma`. False if it is not known. */
bool pp_cpython_find_layout(struct pp_memory *memory, unsigned minor, struct pp_cpython *python);

enum pp_identity pp_cpython_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter);

#endif
