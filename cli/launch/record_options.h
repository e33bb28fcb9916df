/* The options of `preprof record`. Each stands for a variable; scripts/preprof-run has the same. */
#ifndef PP_CLI_LAUNCH_RECORD_OPTIONS_H
#define PP_CLI_LAUNCH_RECORD_OPTIONS_H

#include "cli/base/command.h"

/*
 * Check the options and set their variables. Returns the rest of `argv`, which is the program and
 * its arguments; or NULL, after saying what is wrong. Exits after --help.
 */
char **pp_record_options_apply(const struct pp_command *command, char **argv);

#endif
