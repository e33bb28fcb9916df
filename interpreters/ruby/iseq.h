/*
 * Reading CRuby's compiled code: the body of an instruction sequence (iseq).
 * Context: async-signal-safe. Any address may be given.
 */
#ifndef PP_INTERPRETERS_RUBY_ISEQ_H
#define PP_INTERPRETERS_RUBY_ISEQ_H

#include "interpreters/ruby/objects.h"

/* The body of an iseq; 0 if the value is none. */
uint64_t pp_rb_iseq_body(const struct pp_ruby_heap *heap, uint64_t iseq);

/* The first instruction, which is the address of its code in vm_exec_core. */
uint64_t pp_rb_first_instruction(const struct pp_ruby_heap *heap, uint64_t body);

/* The line of the instruction before `pc`; or PP_POSITION_UNKNOWN. */
uint32_t pp_rb_line(const struct pp_ruby_heap *heap, uint64_t body, uint64_t pc);

/*
 * The id in the function table, or 0, of this code as a part of the method that has this method
 * entry, which may be 0. With no body, it is that of the method itself, which is written in C.
 * Names are as in the backtraces of Ruby 3.4: "block in Cart#weigh", "File.open".
 */
uint32_t pp_rb_function_id(const struct pp_ruby_heap *heap, uint64_t body, uint64_t method);

/* Where the C function of a method entry begins; 0 if it has none. */
uint64_t pp_rb_c_function(const struct pp_ruby_heap *heap, uint64_t method);

#endif
