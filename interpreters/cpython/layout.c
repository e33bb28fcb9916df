#include "interpreters/cpython/layout.h"

#include "format/text.h"

enum { FIRST_MINOR = 8, FIRST_WITH_DEBUG_OFFSETS = 13, RELEASE_CANDIDATE = 0xc };

#define BEFORE_3_11(position_offset, locals_offset)                                                \
	.kind_shift = 2, .ascii_size = 48, .compact_size = 72, .interpreters_head = 32,            \
	.threads_head = 8, .thread = { .next = 8, .thread_id = 176, .frame = 24 },                 \
	.frame = { .previous = 24,                                                                 \
		   .code = 32,                                                                     \
		   .globals = 48,                                                                  \
		   .position = (position_offset),                                                  \
		   .localsplus = (locals_offset) },                                                \
	.code = {                                                                                  \
		.argcount = 16, .firstlineno = 40, .filename = 104, .name = 112, .linetable = 120  \
	}

#define FROM_3_12(code_adaptive_offset, owner_offset)                                              \
	.line_format = PP_LINES_CPYTHON_3_11, .kind_shift = 2, .ascii_size = 40,                   \
	.compact_size = 56,                                                                        \
	.frame = { .previous = 8, .globals = 24, .position = 56, .owner = (owner_offset) },        \
	.code = { .firstlineno = 68,                                                               \
		  .version = 92,                                                                   \
		  .filename = 112,                                                                 \
		  .name = 120,                                                                     \
		  .qualname = 128,                                                                 \
		  .linetable = 136,                                                                \
		  .code_adaptive = (code_adaptive_offset) }

/* By minor version, from the first. */
static const struct pp_cpython_layout layouts[] = {
	{ .minor = 8,
	  BEFORE_3_11(104, 360),
	  .line_format = PP_LINES_CPYTHON_3_8,
	  .function = { .code = 16, .qualname = 104 } },
	{ .minor = 9,
	  BEFORE_3_11(104, 360),
	  .line_format = PP_LINES_CPYTHON_3_8,
	  .function = { .code = 16, .qualname = 104 } },
	{ .minor = 10,
	  BEFORE_3_11(96, 352),
	  .line_format = PP_LINES_CPYTHON_3_10,
	  .function = { .code = 48, .qualname = 40 } },
	{ .minor = 11,
	  .line_format = PP_LINES_CPYTHON_3_11,
	  .kind_shift = 2,
	  .ascii_size = 48,
	  .compact_size = 72,
	  .interpreters_head = 40,
	  .threads_head = 16,
	  .thread = { .next = 8, .thread_id = 152, .native_thread_id = 160, .frame = 56 },
	  .cframe = { .current_frame = 8, .previous = 16 },
	  .frame = { .previous = 48, .code = 32, .globals = 8, .position = 56 },
	  .code = { .firstlineno = 72,
		    .filename = 112,
		    .name = 120,
		    .qualname = 128,
		    .linetable = 136,
		    .code_adaptive = 184 } },
	{ .minor = 12,
	  FROM_3_12(192, 70),
	  .interpreters_head = 40,
	  .threads_head = 72,
	  .thread = { .next = 8, .thread_id = 136, .native_thread_id = 144, .frame = 56 },
	  .cframe = { .current_frame = 0, .previous = 8 } },
	{ .minor = 13, FROM_3_12(200, 70) },
	{ .minor = 14, FROM_3_12(208, 74) },
	{ .minor = 15, FROM_3_12(208, 74) },
};

/*
 * From 3.13 on, _PyRuntime begins with _Py_DebugOffsets: words that give the offsets in the large
 * structures, which move between patch releases. These are the indexes of those words.
 */
enum { DEBUG_COOKIE, DEBUG_VERSION, DEBUG_FREE_THREADED, DEBUG_INTERPRETERS_HEAD = 5 };
enum { DEBUG_NEXT_INTERPRETER = 8, DEBUG_THREADS_HEAD };
#define COOKIE UINT64_C(0x7970677562656478) /* "xdebugpy" */

static const struct debug_indexes {
	uint8_t gc, next_thread, current_frame, thread_id, native_thread_id, owner, filename;
} debug_indexes[] = { { 10, 21, 23, 24, 25, 33, 35 },
		      { 11, 24, 26, 27, 28, 36, 40 },
		      { 11, 24, 26, 30, 31, 44, 48 } };

_Static_assert(PP_COUNT_OF(debug_indexes) ==
		       PP_COUNT_OF(layouts) - (FIRST_WITH_DEBUG_OFFSETS - FIRST_MINOR),
	       "each has its row");

static void make_free_threaded(struct pp_cpython_layout *layout)
{
	layout->header_extra = 16;
	if (layout->minor < 14)
		return;
	/* Each thread has a copy of the bytecode, and `interned` takes a whole byte of a str. */
	layout->frame.tlbc_index = 72;
	layout->frame.owner += sizeof(uint32_t);
	layout->code.code_adaptive += sizeof(uint64_t);
	layout->kind_shift = 8;
}

static uint64_t debug_word(struct pp_memory *memory, const struct pp_cpython *python,
			   unsigned index)
{
	return pp_word_at(memory, python->runtime_avma + index * sizeof(uint64_t));
}

/* False if they disagree with what we know of the version. */
static bool apply_debug_offsets(struct pp_memory *memory, struct pp_cpython *python)
{
	struct pp_cpython_layout *layout = &python->layout;
	const struct debug_indexes *index =
		&debug_indexes[layout->minor - FIRST_WITH_DEBUG_OFFSETS];

	if (debug_word(memory, python, DEBUG_FREE_THREADED))
		make_free_threaded(layout);
	layout->interpreters_head = debug_word(memory, python, DEBUG_INTERPRETERS_HEAD);
	layout->next_interpreter = debug_word(memory, python, DEBUG_NEXT_INTERPRETER);
	layout->threads_head = debug_word(memory, python, DEBUG_THREADS_HEAD);
	/* `enabled` and `debug` come first, and before 3.15 two fields of the trashcan as well. */
	layout->generations = debug_word(memory, python, index->gc) + (layout->minor < 15 ? 24 : 8);
	/* The words of a thread state begin with its size, `prev` and `next`. */
	layout->thread.size = debug_word(memory, python, index->next_thread - 2);
	layout->thread.next = debug_word(memory, python, index->next_thread);
	layout->thread.frame = debug_word(memory, python, index->current_frame);
	layout->thread.thread_id = debug_word(memory, python, index->thread_id);
	layout->thread.native_thread_id = debug_word(memory, python, index->native_thread_id);
	return debug_word(memory, python, DEBUG_COOKIE) == COOKIE &&
	       debug_word(memory, python, index->owner) == layout->frame.owner &&
	       debug_word(memory, python, index->filename) ==
		       (uint64_t)layout->code.filename + layout->header_extra;
}

bool pp_cpython_find_layout(struct pp_memory *memory, unsigned minor, struct pp_cpython *python)
{
	if (minor - FIRST_MINOR >= PP_COUNT_OF(layouts))
		return false;
	python->layout = layouts[minor - FIRST_MINOR];
	return minor < FIRST_WITH_DEBUG_OFFSETS || apply_debug_offsets(memory, python);
}

/* Py_Version came with 3.11. Each earlier version is told by a function that it brought. */
static unsigned old_minor(const struct pp_elf *elf)
{
	static const char *const new_in[] = { "PyCode_NewWithPosOnlyArgs", "PyCMethod_New",
					      "PyIter_Send" };
	unsigned count = 0;

	while (count < PP_COUNT_OF(new_in) && pp_elf_export(elf, new_in[count]))
		count++;
	return count > 0 ? FIRST_MINOR + count - 1 : 0;
}

/* The minor version; 0 for one whose structures could be anything. */
static unsigned read_version(const struct pp_elf *elf, char *text_ret, size_t size)
{
	uint64_t avma = pp_elf_export(elf, "Py_Version");

	if (!avma) {
		unsigned minor = old_minor(elf);

		pp_format(text_ret, size, minor ? "3.%u" : "before 3.%u", minor ?: FIRST_MINOR);
		return minor;
	}
	uint32_t version = pp_word_at(elf->memory, avma);
	unsigned major = version >> 24, minor = version >> 16 & 0xff;
	bool is_settled = (version >> 4 & 0xf) >= RELEASE_CANDIDATE;

	pp_format(text_ret, size, "%u.%u.%u%s", major, minor, version >> 8 & 0xff,
		  is_settled ? "" : " (pre-release)");
	return major == 3 && is_settled ? minor : 0;
}

enum pp_identity pp_cpython_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter)
{
	struct pp_cpython *python = pp_cpython_of(interpreter);

	unsigned minor = read_version(elf, interpreter->version, sizeof(interpreter->version));

	python->runtime_avma = pp_elf_export(elf, "_PyRuntime");
	python->evaluator = pp_elf_export_extent(elf, "_PyEval_EvalFrameDefault");
	/* Before 3.13, a build with --with-trace-refs has two more pointers in each object. */
	if (!python->runtime_avma || pp_elf_export(elf, "PyModule_Create2TraceRefs"))
		return PP_IS_UNKNOWN_VERSION;
	return pp_cpython_find_layout(elf->memory, minor, python) ? PP_IS_READABLE
								  : PP_IS_UNKNOWN_VERSION;
}
