/* What has to hold of a stack after any reader of an interpreter, whatever that has read. */
#ifndef PP_TESTS_WOVEN_STACK_H
#define PP_TESTS_WOVEN_STACK_H

#include "preload/signal_safe/interpreters/reader.h"

/*
 * Aborts if the native frames have not all stayed, in their order, or if a frame was added that the
 * function table lacks. Returns how many frames were added.
 */
unsigned pp_check_woven_stack(const struct pp_annotation *annotation, enum pp_runtime_id runtime);

#endif
