/*
 * A reader takes an interpreter's own frames out of its memory when a sample is taken, and weaves
 * them into the native stack. It changes nothing in the interpreter and calls nothing in it, so the
 * program cannot notice it. interpreters.c has the list of readers.
 *
 * Context: an annotator's. A reader takes all from the struct pp_memory that it is given, and any
 *          of that may be garbage: the thread was stopped at an arbitrary instruction. So each
 *          loop is bounded, and where frames do not make sense it leaves a PP_ANNOTATION_UNREAD.
 */
#ifndef PP_INTERPRETERS_BASE_READER_H
#define PP_INTERPRETERS_BASE_READER_H

#include "format/stream/records.h"
#include "interpreters/base/annotation.h"
#include "interpreters/base/process.h"
#include "unwind/elf/loaded_elf.h"

/* An interpreter in the target. */
struct pp_interpreter {
	struct pp_interpreted_process *process;
	struct pp_extent object; /* the ELF object that it is in */
	char version[24];
	uint64_t facts[56]; /* room for a structure of its reader's, which holds no pointer */
};

/* Defines TYPE_of, which gives the facts as a struct TYPE. */
#define PP_DEFINE_FACTS(type)                                                                      \
	static inline struct type *type##_of(struct pp_interpreter *interpreter)                   \
	{                                                                                          \
		_Static_assert(sizeof(struct type) <= sizeof(interpreter->facts), "it fits");      \
		return (struct type *)interpreter->facts;                                          \
	}

enum pp_identity {
	PP_IS_OTHER_OBJECT,
	PP_IS_UNKNOWN_VERSION, /* it is left alone */
	PP_IS_READABLE,
};

struct pp_interpreter_reader {
	enum pp_runtime_id runtime;
	const char *export; /* a dynamic symbol that every version has, and no other object */
	const char *
		evaluator; /* that of its loop, which a version may hide; NULL if it is generated */
	/*
	 * Asked about each object with that symbol when a stack first passes through it, which may
	 * be before the interpreter has started. Fills in the version and the facts, which are
	 * zeros.
	 */
	enum pp_identity (*identify)(const struct pp_elf *elf, struct pp_interpreter *interpreter);
	/*
	 * For a stack that passes through the object, or is cut. It may keep a word in the thread's
	 * `hint`, but another reader may have overwritten that.
	 */
	void (*read)(struct pp_interpreter *interpreter, struct pp_annotation *annotation);
	/* NULL, or the runtime's own steps through its code: see pp_runtime_step_fn. */
	enum pp_step (*step)(struct pp_interpreter *interpreter, struct pp_walker *walker,
			     struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);
};

/* The word at an address, or 0 if it cannot be read. */
static inline uint64_t pp_word_at(struct pp_memory *memory, uint64_t avma)
{
	uint64_t word;

	/* Most reads are of the page of the one before, and need no call. */
	return pp_view_word(&memory->view, avma, &word) || pp_memory_word(memory, avma, &word)
		       ? word
		       : 0;
}

/* For `identify`: take the version from a C string, or as much of it as fits. */
static inline void pp_copy_version(const struct pp_elf *elf, uint64_t avma,
				   struct pp_interpreter *interpreter)
{
	pp_memory_copy(elf->memory, avma, interpreter->version, sizeof(interpreter->version) - 1);
}

#endif
