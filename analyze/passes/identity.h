/*
 * The identity of functions, for any language. Afterwards a function has the same name in each run
 * of a program, and no two functions of a module have one name: "step (lexer.c)" and
 * "step (parser.c)". It goes by a function's name, module and definition alone.
 */
#ifndef PP_ANALYZE_PASSES_IDENTITY_H
#define PP_ANALYZE_PASSES_IDENTITY_H

#include "analyze/model/profile.h"

/* Changes `name` but not `plain_name`, so it must follow the passes that know functions by name. */
void pp_identify_functions(struct pp_profile *profile);

#endif
