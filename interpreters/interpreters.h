/*
 * The interpreters of one process: finding them among its ELF objects, and running their readers.
 *
 * Context: async-signal-safe if the owner's callbacks are. Any number of threads may use it at
 * once.
 */
#ifndef PP_INTERPRETERS_INTERPRETERS_H
#define PP_INTERPRETERS_INTERPRETERS_H

#include "interpreters/base/reader.h"

/* All zeros is one with no interpreter. It needs an owner before the first is added. */
struct pp_interpreters {
	/* Private. */
	struct pp_interpreter_slot {
		_Atomic uint64_t key; /* of its object; 0 while it is free */
		const struct pp_interpreter_reader
			*_Atomic reader; /* NULL until the rest is filled in */
		struct pp_interpreter interpreter;
	} slots[4];

	struct pp_interpreted_process process;
};

/* At any time, but then with the same callbacks. */
void pp_interpreters_set_owner(struct pp_interpreters *all, const struct pp_reader_owner *owner);

/* Give the function table's memory back. That ends its use. */
void pp_interpreters_release(struct pp_interpreters *all);

/* NULL for nearly every object, so this is all that most programs pay for the readers. */
const struct pp_interpreter_reader *pp_reader_of(const struct pp_elf *elf);

/*
 * Read the interpreter in this object from now on, in place of any other at its addresses, and give
 * the owner a RUNTIME record. Returns it; or NULL if it is not wanted, cannot be read, or finds no
 * room. An object that is added again keeps what has been learnt of it.
 */
struct pp_interpreter *pp_interpreters_add(struct pp_interpreters *all,
					   const struct pp_interpreter_reader *reader,
					   const struct pp_elf *elf, struct pp_extent object);

/* Forget those whose object is gone. */
void pp_interpreters_prune(struct pp_interpreters *all,
			   bool (*is_loaded)(void *context, struct pp_extent object),
			   void *context);

/* In a forked child: forget those that another thread was still adding. */
void pp_interpreters_after_fork(struct pp_interpreters *all);

/* For an annotator: weave the frames of each interpreter into the sample. */
void pp_interpreters_read(struct pp_interpreters *all, struct pp_annotation *annotation);

/* For the unwinder's `runtime_step`. */
enum pp_step pp_interpreters_step(struct pp_interpreters *all, struct pp_walker *walker,
				  struct pp_unwind_frame *frame,
				  struct pp_unwind_frame *caller_ret);

#endif
