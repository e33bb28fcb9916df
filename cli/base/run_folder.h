/* Making a run, and files in it, on behalf of the processes that are recorded. */
#ifndef PP_CLI_BASE_RUN_FOLDER_H
#define PP_CLI_BASE_RUN_FOLDER_H

#include <glib.h>
#include <sys/types.h>

#include "format/files/run_names.h"

/* Make a run in the folder `output`, and return its absolute path. */
char *pp_run_begin(const char *output, GError **error);

/* Remove a run that came to nothing, with the files that were begun in it. */
void pp_run_discard(const char *run);

/* The short way to name an absolute path from here. */
const char *pp_path_shortened(const char *path);

/*
 * A new file for what a process of this user says, or -1. Another user's goes into that user's
 * folder, which only root's runs have. The file stays ours, since the process may be one that can
 * become root again, and its user is then not to read it.
 */
int pp_run_create_piece(const char *run, uid_t uid, struct pp_piece_id piece);

#endif
