/* The commands of `preprof`. Each is defined in the file of its name in this folder. */
#ifndef PP_CLI_COMMANDS_COMMANDS_H
#define PP_CLI_COMMANDS_COMMANDS_H

#include "cli/base/command.h"

#define PP_COMMAND(name) extern const struct pp_command pp_command_##name;
#include "cli/commands/commands.def"
#undef PP_COMMAND

#endif
