/*
 * The names in an output folder, and the making of a run there. Needs no libc.
 *
 *	YYYYMMDD-HHMMSS-PID[-ATTEMPT]/		a run
 *		PID-START[-PIECE].preprof	a piece of one image
 *		user-UID/			in root's run, the files of processes that dropped
 *root
 */
#ifndef PP_FORMAT_FILES_RUN_NAMES_H
#define PP_FORMAT_FILES_RUN_NAMES_H

#include "format/files/path_walk.h"

/* Holds any of these names. */
enum { PP_RUN_NAME_SIZE = 64 };

/* Make a new, private run in `output`, and `output` if need be. 0 or a negative errno. */
long pp_run_make(const struct pp_file_calls *calls, const char *output, uint64_t unix_seconds,
		 uint32_t pid, char *name_ret);

bool pp_is_run_name(const char *name);

struct pp_piece_id {
	uint64_t pid, start_ns, number;
};

void pp_piece_name(struct pp_piece_id piece, char *name_ret);

/* True only for a name that pp_piece_name gives. */
bool pp_piece_parse_name(const char *name, struct pp_piece_id *piece_ret);

void pp_user_folder_name(uint32_t uid, char *name_ret);

/* The user whose folder has this name, or 0. Root has none. */
uint32_t pp_user_folder_parse_name(const char *name);

#endif
