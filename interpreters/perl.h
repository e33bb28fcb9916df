/*
 * The reader of Perl 5.26 to 5.44, with threads or without. Offsets are those of a 64-bit build,
 * and each is named after the field in Perl's headers.
 */
#ifndef PP_INTERPRETERS_PERL_H
#define PP_INTERPRETERS_PERL_H

#include "interpreters/base/reader.h"

/* The facts of a struct pp_interpreter. */
struct pp_perl {
	/* Of PL_curcop and so on. All are 0 where these are members of a PerlInterpreter. */
	uint64_t curcop_avma, curstackinfo_avma, top_env_avma;
	uint64_t op_names_avma;
	struct pp_extent standard_loop, debug_loop; /* the evaluators: Perl_runops_* */
	struct pp_extent parse, run;		    /* perl_parse and perl_run */
	uint8_t minor;
	bool is_threaded;
};

PP_DEFINE_FACTS(pp_perl)

enum pp_identity pp_perl_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter);
void pp_perl_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation);

#endif
