/* The code that DWARF entries describe: where it lies, and the calls inlined into a function. */
#ifndef PP_SYMBOLIZE_DIE_CODE_H
#define PP_SYMBOLIZE_DIE_CODE_H

#include "symbolize/die_names.h"
#include "symbolize/elf_file.h"

enum { PP_DIE_MAX_NESTING = 512, PP_NO_CALLER = -1 };

struct pp_inlined_call {
	Dwarf_Die die;
	int caller; /* an index among the function's calls, or PP_NO_CALLER */
};

/* Set `die`, and zero the rest. */
struct pp_die_function {
	Dwarf_Die die;
	GArray *calls; /* struct pp_inlined_call; NULL until indexed */
	struct pp_ranges calls_by_svma;
};

void pp_die_function_clear(void *pointer);

/*
 * Add the code of `die`, and tell whether it has any. What the linker discarded is left at or near
 * address 0, from where it may reach over real code.
 */
bool pp_die_add_code(struct pp_elf *file, Dwarf_Die *die, struct pp_ranges *ranges, uint32_t value);

/* The index of the innermost call at `svma`, or PP_NO_CALLER. The first use indexes them all. */
int pp_innermost_call(struct pp_elf *file, struct pp_die_names *names,
		      struct pp_die_function *function, uint64_t svma);

#endif
