/*
 * What symbolizing reads of machine code: where calls, jumps and the stubs of the PLT go. DWARF
 * names a callee as the source does, but only the instruction tells which of its clones, or which
 * stub, is meant. A file may be for another CPU than the one that reads it.
 */
#ifndef PP_SYMBOLIZE_MACHINE_CODE_H
#define PP_SYMBOLIZE_MACHINE_CODE_H

#include "symbolize/elf_file.h"

struct pp_branch {
	uint64_t svma;
	bool is_slot; /* it goes to the address that is stored there, as with -fno-plt */
};

enum { PP_MAX_BRANCH_READINGS = 3 };

/* A stub names its relocation by the address of its GOT slot, or by its index in .rela.plt. */
struct pp_stub {
	enum { PP_STUB_NONE, PP_STUB_BY_SLOT, PP_STUB_BY_NUMBER } kind;
	uint64_t key;
};

struct pp_code_decoder {
	uint32_t jump_slot, global_data, ifunc; /* the types of relocation that fill a GOT slot */

	/*
	 * The destinations of the calls, or of the jumps, that may end at `end_svma`; returns how
	 * many. Instructions may vary in length, so the caller must check that one leads to a
	 * function.
	 */
	size_t (*branches_before)(const struct pp_elf_file *file, uint64_t end_svma, bool is_jump,
				  struct pp_branch readings_ret[PP_MAX_BRANCH_READINGS]);

	/* The end of the jump that starts at `svma`, or 0 if it is of no form that is read here. */
	uint64_t (*jump_end)(const struct pp_elf_file *file, uint64_t svma);

	/*
	 * What an offset in that section of the PLT is rounded down to for stub_at. `header` and
	 * `name` are NULL for a file with no sections.
	 */
	uint32_t (*stub_alignment)(const struct pp_elf_file *file, const GElf_Shdr *header,
				   const char *name);
	struct pp_stub (*stub_at)(const struct pp_elf_file *file, uint64_t svma);
};

extern const struct pp_code_decoder pp_x86_64_code, pp_aarch64_code;

/* NULL if `file` is, or if it is for some other CPU. */
const struct pp_code_decoder *pp_code_decoder_of(const struct pp_elf_file *file);

#endif
