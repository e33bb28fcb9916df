/* `preprof record -- PROGRAM`: run it, record its tree, and say what was written. */
#ifndef PP_CLI_ATTACH_RECORD_PROGRAM_H
#define PP_CLI_ATTACH_RECORD_PROGRAM_H

#include "cli/launch/record_options.h"

/* Returns the program's exit status, or dies of its signal. */
int pp_record_program(const struct pp_record_request *request);

#endif
