/*
 * Reading CRuby's objects: strings, arrays, symbols and the names of classes. An object is its
 * VALUE. A text that cannot be had has an address of 0.
 *
 * Context: async-signal-safe. Any value may be given.
 */
#ifndef PP_INTERPRETERS_RUBY_OBJECTS_H
#define PP_INTERPRETERS_RUBY_OBJECTS_H

#include "interpreters/ruby/layout.h"

/* A Ruby, and the memory that it is read through. */
struct pp_ruby_heap {
	struct pp_ruby *ruby;
	struct pp_memory *memory;
	struct pp_function_table *functions;
};

/* Kinds of the VM's internal objects (T_IMEMO). */
enum pp_rb_imemo { PP_IMEMO_SVAR = 2, PP_IMEMO_MENT = 6, PP_IMEMO_ISEQ = 7 };

/* The value at an address; or its new place, if it has just been moved to compact the heap. */
uint64_t pp_rb_value_at(const struct pp_ruby_heap *heap, uint64_t avma);

bool pp_rb_is_imemo(const struct pp_ruby_heap *heap, uint64_t value, enum pp_rb_imemo kind);

struct pp_extent pp_rb_string(const struct pp_ruby_heap *heap, uint64_t value);

/* An element of an array, or 0. */
uint64_t pp_rb_element(const struct pp_ruby_heap *heap, uint64_t array, uint64_t index);

struct pp_extent pp_rb_id_name(const struct pp_ruby_heap *heap, uint64_t id);

/*
 * The name of a class or module, if it has a lasting one. For a singleton class, it is the name of
 * the class or module that this belongs to.
 */
struct pp_extent pp_rb_class_name(const struct pp_ruby_heap *heap, uint64_t class,
				  bool *is_singleton_ret);

#endif
