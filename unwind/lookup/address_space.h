/* Reading the instructions of the profiled process, in objects or not. Async-signal-safe. */
#ifndef PP_UNWIND_LOOKUP_ADDRESS_SPACE_H
#define PP_UNWIND_LOOKUP_ADDRESS_SPACE_H

#include "unwind/memory/target.h"
#include "unwind/model/instruction.h"

struct pp_code_reader {
	struct pp_memory *memory;
	bool is_in_object;
	struct pp_view segment; /* all that may be read, if in an object */
};

/* The code around `avma`. False if that lies in an object's data or on the stack. */
bool pp_code_open(struct pp_memory *memory, uint64_t avma, struct pp_code_reader *code_ret);

bool pp_code_decode(const struct pp_code_reader *code, uint64_t avma,
		    struct pp_instruction *instruction_ret);

bool pp_code_call_before(const struct pp_code_reader *code, uint64_t avma,
			 struct pp_instruction *call_ret);

bool pp_code_matches(const struct pp_code_reader *code, uint64_t avma,
		     enum pp_code_pattern pattern);

struct pp_function_bounds {
	uint64_t start_avma, end_avma;
};

/* The function, or part of one, that holds `avma`: by its unwind table or as JIT code. */
bool pp_function_find(struct pp_memory *memory, uint64_t avma,
		      struct pp_function_bounds *function_ret);

static inline bool pp_bounds_hold(const struct pp_function_bounds *function, uint64_t avma)
{
	return avma >= function->start_avma && avma < function->end_avma;
}

#endif
