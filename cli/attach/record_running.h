/* `preprof record -p PID`: record running processes, and say what was written. */
#ifndef PP_CLI_ATTACH_RECORD_RUNNING_H
#define PP_CLI_ATTACH_RECORD_RUNNING_H

#include "cli/launch/record_options.h"

/* Until the duration is over, a signal asks for the end, or they have ended. Returns the status. */
int pp_record_running(const struct pp_record_request *request);

#endif
