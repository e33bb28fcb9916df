/*
 * From a runtime's own name for some JIT code (its "spelling") to a name for people. What tells one
 * compilation of a method from another is dropped, and so are parameter lists, as they are for C++.
 */
#ifndef PP_ANALYZE_RUNTIMES_JIT_NAMES_H
#define PP_ANALYZE_RUNTIMES_JIT_NAMES_H

#include <glib.h>

#include "format/stream/records.h"
#include "symbolize/symbolize.h"

/* No string is NULL. */
struct pp_jit_name {
	char *function;
	char *file;	       /* of the source, or "" */
	char *unit;	       /* the assembly or script that it came from, or "" */
	char *label;	       /* the short name of the unit: the end of its path */
	uint32_t line, column; /* where the function begins in the file, or 0 */
	bool is_stub;	       /* by its name, the runtime's glue */
};

/* A spelling that is not understood is kept whole. Time is in proportion to its length. */
struct pp_jit_name pp_jit_name_parse(enum pp_runtime_id runtime, const char *spelling);

/* The same for a function that was read from an interpreter. */
struct pp_jit_name pp_interpreted_name(const struct pp_function_record *function);

/* It borrows the name's file. */
static inline struct pp_definition pp_jit_name_definition(const struct pp_jit_name *name)
{
	return (struct pp_definition){ name->line ? name->file : "", name->line, name->column };
}

void pp_jit_name_clear(struct pp_jit_name *name);
typedef struct pp_jit_name pp_jit_name;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pp_jit_name, pp_jit_name_clear)

#endif
