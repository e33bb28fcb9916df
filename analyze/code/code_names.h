/* Names for the instructions of one block of code: where each is from, and where it goes. */
#ifndef PP_ANALYZE_CODE_CODE_NAMES_H
#define PP_ANALYZE_CODE_CODE_NAMES_H

#include "analyze/code/disassembly.h"
#include "analyze/model/profile.h"

/* A function at a line. Strings are never NULL. */
struct pp_code_origin {
	const char *function; /* its plain name */
	const char *file;
	uint32_t line;
	struct pp_definition definition; /* only its line and column are set for JIT code */
};

typedef struct pp_code_namer pp_code_namer;

/* It keeps what it learns of each process. All the strings that it gives live as long as it. */
struct pp_code_namer *pp_code_namer_create(const struct pp_profile *profile);
void pp_code_namer_destroy(struct pp_code_namer *namer);

/* The image that has this JIT code. */
const struct pp_image *pp_code_namer_image(const struct pp_code_namer *namer,
					   const struct pp_code *code);

/* The name of the function that has it. */
const char *pp_code_namer_name(struct pp_code_namer *namer, const struct pp_code *code);

/* What follows is about this binary, or else this JIT code. */
void pp_code_namer_begin(struct pp_code_namer *namer, struct pp_binary *binary,
			 const struct pp_code *code);

/*
 * The struct pp_code_origin of an instruction, until the next call: the function that has the code,
 * then those that are inlined there. Addresses must not fall from one call to the next.
 */
const GArray *pp_code_namer_origins(struct pp_code_namer *namer, uint64_t address);

/* Where a call or a jump goes, as "parse" or "parse.cold+0x1c"; NULL if that is not known. */
const char *pp_code_namer_target(struct pp_code_namer *namer,
				 const struct pp_decoded_instruction *instruction);

#endif
