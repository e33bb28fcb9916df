/* Machine code as instructions, through capstone, for any CPU that a recording may be of. */
#ifndef PP_ANALYZE_CODE_DISASSEMBLY_H
#define PP_ANALYZE_CODE_DISASSEMBLY_H

#include <glib.h>

#include "format/cursor.h"

struct pp_decoded_instruction {
	uint64_t address;
	uint64_t target;  /* of a call or a jump, if the instruction says it; else 0 */
	const char *text; /* `.byte` or `.inst` with numbers, for data and what is not known */
	uint8_t size;
	bool is_target_slot; /* it goes to the address that is stored at `target` */
	bool is_jumped_to;   /* from within this code */
};

struct pp_machine_code {
	uint16_t machine; /* ELF's e_machine */
	uint64_t address;
	struct pp_bytes bytes; /* may be garbage; the first begins an instruction */
};

/*
 * An array of struct pp_decoded_instruction that tile the code, with their texts in `texts`; NULL
 * for a machine that is not known. `sampled` has the addresses of frames, as uint64_t: each is the
 * first byte of an instruction, or the last of a call. They and the jumps show where data in code
 * ends.
 */
GArray *pp_disassemble(const struct pp_machine_code *code, const GArray *sampled,
		       GStringChunk *texts);

#endif
