/* What `preprof record` says once the recording is over. */
#ifndef PP_CLI_LAUNCH_RECORD_SUMMARY_H
#define PP_CLI_LAUNCH_RECORD_SUMMARY_H

#include "cli/launch/child.h"

/*
 * Say on stderr what is in the folder `path`, what is missing from it and how to look at it.
 * No binary is opened, so this takes no longer than reading the recording. `child` is NULL for
 * processes that were already running. False if there is no recording.
 */
bool pp_record_summarize(const char *path, const struct pp_child *child);

#endif
