/* What has to hold of a stack after any reader of an interpreter, whatever that has read. */
#ifndef PP_TESTS_WOVEN_STACK_H
#define PP_TESTS_WOVEN_STACK_H

#include "interpreters/base/reader.h"

/* The one process of all made interpreters. Its records are dropped. */
struct pp_interpreted_process *pp_made_interpreted_process(void);

/* A function in its table. */
struct pp_function_record pp_made_function(uint32_t id);

/*
 * Aborts if the native frames have not all stayed, in their order, or if a frame was added that the
 * function table lacks. Returns how many frames were added.
 */
unsigned pp_check_woven_stack(const struct pp_annotation *annotation, enum pp_runtime_id runtime);

#endif
