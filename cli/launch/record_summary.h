/* What `preprof record` says once the program has ended. */
#ifndef PP_CLI_LAUNCH_RECORD_SUMMARY_H
#define PP_CLI_LAUNCH_RECORD_SUMMARY_H

#include "cli/launch/child.h"

/*
 * Say on stderr what is in the folder `run`, what is missing from it and how to look at it.
 * No binary is opened, so this takes no longer than reading the recording.
 */
void pp_record_summarize(const char *run, const struct pp_child *child);

#endif
