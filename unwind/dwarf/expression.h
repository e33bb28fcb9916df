/* DWARF expressions, as far as unwind tables may use them. Async-signal-safe, and bounded. */
#ifndef PP_UNWIND_DWARF_EXPRESSION_H
#define PP_UNWIND_DWARF_EXPRESSION_H

#include "unwind/arch.h"
#include "unwind/memory/target.h"

/* What an expression may read. */
struct pp_evaluation {
	struct pp_memory *memory;
	const struct pp_regs *regs;
	bool met_unreadable; /* set when a load fails */
};

/* Replace an address by the word that lies there. */
bool pp_expression_load(struct pp_evaluation *evaluation, uint64_t *value);

/*
 * Run `program`, with `*initial` on its stack unless that is NULL. False if it is damaged, runs
 * too long, or needs an unknown register or unreadable memory.
 */
bool pp_expression_evaluate(struct pp_evaluation *evaluation, struct pp_cursor program,
			    const uint64_t *initial, uint64_t *value_ret);

#endif
