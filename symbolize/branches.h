/*
 * Where an x86-64 call or jump goes. DWARF names the callee as the source does, but only the
 * instruction tells which of its clones, or which stub, is meant.
 */
#ifndef PP_SYMBOLIZE_BRANCHES_H
#define PP_SYMBOLIZE_BRANCHES_H

#include "symbolize/elf_file.h"

struct pp_branch {
	uint64_t svma;
	bool is_slot; /* it goes to the address that is stored there, as with -fno-plt */
};

enum { PP_MAX_BRANCH_READINGS = 3 };

/*
 * The destinations of the calls, or of the jumps, that may end at `end_svma`; returns how many.
 * Instructions vary in length, so the caller must check that one leads to a function.
 */
size_t pp_branches_before(const struct pp_elf_file *file, uint64_t end_svma, bool is_jump,
			  struct pp_branch readings_ret[PP_MAX_BRANCH_READINGS]);

/* The end of the jump that starts at `svma`, or 0 if it is of no form that is read here. */
uint64_t pp_jump_end(const struct pp_elf_file *file, uint64_t svma);

#endif
