/*
 * Telling which of an interpreter's states is the sampled thread's, without thread-local storage.
 * An interpreter that throws with longjmp keeps in each state a pointer to its innermost jmp_buf.
 * That lies on the C stack of the thread or coroutine that runs the state, and on no other.
 *
 * Context: an annotator's.
 */
#ifndef PP_INTERPRETERS_BASE_OWN_STATE_H
#define PP_INTERPRETERS_BASE_OWN_STATE_H

#include "interpreters/base/reader.h"

/* Whether the address is in the part of the sampled C stack that is in use. */
bool pp_is_on_own_stack(const struct pp_annotation *annotation, uint64_t avma);

/* It is given any address. */
typedef bool pp_is_own_state_fn(struct pp_annotation *annotation, const void *context,
				uint64_t avma);

/*
 * An interpreter passes its state from call to call. This finds it in the registers, or in the
 * outer C frames of the interpreter's `object`; else it gives 0. It may test a few hundred pages,
 * so keep what it finds.
 */
uint64_t pp_find_own_state(struct pp_annotation *annotation, struct pp_extent object,
			   pp_is_own_state_fn *is_own_state, const void *context);

#endif
